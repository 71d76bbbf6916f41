package team

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// AssignImportIDs identifies each of specs by its key or, without one, by its
// text and its number among identical specs, so that a repeated import is recognized.
func AssignImportIDs(specs []TaskSpec) {
	occurrences := map[string]int{}
	for index, spec := range specs {
		if spec.Key != "" {
			specs[index].ImportID = "key:" + normalizeKey(spec.Key)
			continue
		}
		hash := fmt.Sprintf("%.8x", sha256.Sum256([]byte(spec.Subject+"\x00"+spec.Description)))
		occurrences[hash]++
		specs[index].ImportID = fmt.Sprintf("text:%s:%d", hash, occurrences[hash])
	}
}

// ExcludeImported returns those of specs that are not in the list yet, with the
// index of each in specs. References to the keys of existing tasks become their IDs.
func (l *TaskList) ExcludeImported(specs []TaskSpec) (remaining []TaskSpec, indexes []int, err error) {
	existingIDs := map[string]string{} // by import ID
	if slices.ContainsFunc(specs, func(spec TaskSpec) bool { return spec.ImportID != "" }) {
		for _, summary := range l.Summaries {
			task, err := l.Get(summary.ID)
			if err != nil {
				return nil, nil, err
			}
			existingIDs[task.Metadata.ImportID] = task.ID
			existingIDs["key:"+normalizeKey(task.Metadata.Key)] = task.ID
		}
		delete(existingIDs, "")
		delete(existingIDs, "key:")
	}
	for index, spec := range specs {
		if existingIDs[spec.ImportID] != "" {
			continue
		}
		spec.After = slices.Clone(spec.After)
		for position, key := range spec.After {
			if id := existingIDs["key:"+normalizeKey(key)]; id != "" {
				spec.After[position] = "#" + id // which no key in the batch can shadow
			}
		}
		remaining = append(remaining, spec)
		indexes = append(indexes, index)
	}
	return remaining, indexes, nil
}
