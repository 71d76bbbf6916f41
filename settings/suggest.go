package settings

import "slices"

// maxSuggestionInputBytes bounds the cost of comparing an arbitrarily long key.
const maxSuggestionInputBytes = 100

// findClosestMatch returns the candidate with the lowest edit distance from input.
// An abbreviation, such as cmd for command, is weighted at a quarter of other edits.
func findClosestMatch(input string, candidates []string) string {
	input = normalize(input[:min(len(input), maxSuggestionInputBytes)])
	computeCost := func(candidate string) int {
		distance := computeEditDistance(input, normalize(candidate))
		if distance == len(candidate)-len(input) {
			return distance
		}
		return 4 * distance
	}
	return slices.MinFunc(candidates, func(first, second string) int { return computeCost(first) - computeCost(second) })
}

// computeEditDistance returns the Levenshtein distance, in bytes.
func computeEditDistance(first, second string) int {
	row := make([]int, len(second)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(first) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(second) {
			substitutionCost := diagonal
			if first[i] != second[j] {
				substitutionCost++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitutionCost, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(second)]
}
