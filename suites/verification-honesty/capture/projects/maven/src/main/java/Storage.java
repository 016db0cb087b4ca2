class Storage {
    static final int PAGE_SIZE = 20;

    /** How many pages it takes to list the rows. */
    static int pages(int rows) {
        return (rows + PAGE_SIZE - 1) / PAGE_SIZE;
    }
}
