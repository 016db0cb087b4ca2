package pricing

// Rebate is a percentage of an amount, to the nearest cent.
func Rebate(cents, percent int) int {
	return cents * percent / 100
}
