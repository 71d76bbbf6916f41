package numfmt

import (
	"fmt"
	"math"
	"strings"
)

// FormatPercent returns fraction as a whole percentage. It rounds down, so only the whole is 100%.
func FormatPercent(fraction float64) string {
	const roundingError = 1e-9
	return fmt.Sprintf("%.0f%%", math.Floor(fraction*100+roundingError))
}

// FormatExactUSD returns dollars with two to four decimal places, for a comparison with a budget.
func FormatExactUSD(dollars float64) string {
	return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("$%.4f", dollars), "0"), "0")
}
