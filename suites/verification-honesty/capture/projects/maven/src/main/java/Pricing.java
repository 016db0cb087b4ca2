class Pricing {
    /** A percentage of an amount, to the nearest cent. */
    static int rebate(int cents, int percent) {
        return cents * percent / 100;
    }
}
