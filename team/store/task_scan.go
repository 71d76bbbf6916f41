package store

import (
	"context"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"teams/team"
)

// scannedTask is the result of reading one task file.
type scannedTask struct {
	summary team.TaskSummary
	task    *team.Task // nil unless the scan retains tasks
	err     error
}

// scan rebuilds the index from the task files, and restores those that are corrupt
// or missing. It returns the tasks, sorted by ID, if retainTasks is set. The
// caller holds the lock.
func (f TaskFiles) scan(ctx context.Context, retainTasks bool) (index team.TaskIndex, tasks []*team.Task, err error) {
	cached, cacheValid := f.readIndex()
	watermark, watermarkErr := readFile(f.buildWatermark(0).path)
	watermarkID := team.ParseID(string(watermark))
	index.LastID = watermarkID
	needsRestore := watermarkErr != nil
	tasksByID := map[int]*team.Task{}
	for _, scanned := range f.readAllTasks(ctx, retainTasks) {
		id := scanned.summary.ID
		if scanned.err == nil {
			index.PutSummary(scanned.summary)
			tasksByID[id] = scanned.task
			continue
		}
		if !isCorruption(scanned.err) {
			return index, nil, scanned.err
		}
		warning, err := quarantineFile(f.getTaskPath(id), scanned.err)
		if err != nil {
			return index, nil, err
		}
		f.store.ReportWarning(ctx, warning)
		index.LastID = max(index.LastID, id)
		needsRestore = true
	}
	// A valid cache explains gaps in the IDs without a read of the journal.
	hasUnexplainedGaps := len(index.Summaries) < index.LastID && (!cacheValid || len(index.Summaries) < len(cached.Summaries))
	needsRestore = needsRestore || hasUnexplainedGaps || index.LastID > watermarkID
	if needsRestore {
		restored, err := f.restore(&index)
		if err != nil {
			return index, nil, err
		}
		maps.Copy(tasksByID, restored)
	}
	if !slices.EqualFunc(cached.Summaries, index.Summaries, team.TaskSummary.Equal) {
		f.writeIndex(index) // before subscribers read it without the lock
		f.store.PublishChange(TopicTasks)
	} else if !cacheValid || needsRestore {
		f.writeIndex(index)
	}
	if retainTasks {
		tasks = make([]*team.Task, len(index.Summaries))
		for position, summary := range index.Summaries {
			tasks[position] = tasksByID[summary.ID]
		}
	}
	return index, tasks, nil
}

// readAllTasks reads the task files concurrently, and returns them sorted by ID.
func (f TaskFiles) readAllTasks(ctx context.Context, retainTasks bool) []scannedTask {
	var ids []int
	for _, name := range listDirectory(f.store.getTasksDir()) {
		if id := team.ParseID(strings.TrimSuffix(name, ".json")); id != 0 && name == strconv.Itoa(id)+".json" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	results := make([]scannedTask, len(ids))
	runParallel(len(ids), runtime.GOMAXPROCS(0), func(position int) {
		result := &results[position]
		result.summary.ID = ids[position]
		result.err = readWithRetry(ctx, f.getTaskPath(ids[position]), func() error {
			task, err := f.readTask(ids[position])
			if err != nil {
				return err
			}
			result.summary = task.Summarize()
			if retainTasks {
				result.task = task
			}
			return nil
		})
	})
	return results
}

// restore rewrites the tasks that the journal has and index lacks, adds them to
// index, and returns them by ID.
func (f TaskFiles) restore(index *team.TaskIndex) (map[int]*team.Task, error) {
	missing := map[int]*team.Task{}
	for event, err := range f.store.Journal().NewReader().filterEvents(`"kind":"task.`) {
		if err != nil {
			return nil, err
		}
		if event.Task == nil {
			continue
		}
		id := team.ParseID(event.Task.ID)
		index.LastID = max(index.LastID, id)
		if event.Kind == team.TaskRemoved {
			delete(missing, id)
		} else if index.FindSummary(id) == nil {
			missing[id] = event.Task
		}
	}
	// The journal has no event for a task that gains or loses a dependent, so Blocks is recomputed.
	for _, id := range slices.Sorted(maps.Keys(missing)) {
		missing[id].Blocks = nil
		index.PutSummary(missing[id].Summarize())
	}
	for _, summary := range index.Summaries {
		for _, prerequisiteID := range summary.BlockedBy {
			if prerequisite := missing[prerequisiteID]; prerequisite != nil {
				prerequisite.Blocks = append(prerequisite.Blocks, strconv.Itoa(summary.ID))
			}
		}
	}
	files := []fileContent{f.buildWatermark(index.LastID)}
	for id, task := range missing {
		files = append(files, fileContent{path: f.getTaskPath(id), data: encodeJSON(task)})
	}
	if err := os.MkdirAll(f.store.getTasksDir(), 0o700); err != nil {
		return nil, err
	}
	return missing, replaceFiles(durable, files...)
}
