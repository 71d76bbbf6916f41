package iterm2

import (
	"cmp"
	"slices"
)

const (
	gridCapacity = 4 // a tab without the lead is a 2x2 grid

	// The teammates in the lead's tab form one column.
	rowsPerTeammate   = 10
	minColumnCapacity = 3
	maxColumnCapacity = 5
)

// findSplitTarget returns the index in teamSessions of the session to split for one
// more teammate, in the first tab that is not full, or -1 if all tabs are full.
func findSplitTarget(teamSessions []session) (index int, sideBySide bool) {
	for _, current := range teamSessions {
		tab := slices.DeleteFunc(slices.Clone(teamSessions), func(other session) bool { return other.TabID != current.TabID })
		capacity := gridCapacity
		target := slices.MaxFunc(tab, func(first, second session) int { return cmp.Compare(first.RowCount, second.RowCount) })
		if leadIndex := findLeadIndex(tab); leadIndex >= 0 {
			capacity = 1 + min(max(tab[leadIndex].RowCount/rowsPerTeammate, minColumnCapacity), maxColumnCapacity)
			target = tab[len(tab)-1]
		}
		if len(tab) < capacity {
			return slices.Index(teamSessions, target), len(tab) == 1
		}
	}
	return -1, false
}
