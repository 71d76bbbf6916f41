package store

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"teams/internal/logging"
	"teams/team"
)

// errStaleIndex means that a task file disagrees with the cached index.
var errStaleIndex = errors.New("another program is changing the task files")

// TaskFiles are the team's task files and their index.
type TaskFiles struct{ store *Store }

// Tasks returns the team's task files.
func (s *Store) Tasks() TaskFiles { return TaskFiles{s} }

func (f TaskFiles) getTaskPath(id int) string {
	return filepath.Join(f.store.getTasksDir(), strconv.Itoa(id)+".json")
}

func (f TaskFiles) getIndexPath() string { return f.store.getPath("index") }

// buildWatermark returns Claude Code's record of the highest ID.
func (f TaskFiles) buildWatermark(lastID int) fileContent {
	return fileContent{path: filepath.Join(f.store.getTasksDir(), ".highwatermark"), data: []byte(strconv.Itoa(lastID))}
}

func (f TaskFiles) getModifiedAtNanos() int64 {
	info, err := os.Stat(f.store.getTasksDir())
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// readIndex reports false if the cache is missing, invalid or older than the task directory.
func (f TaskFiles) readIndex() (team.TaskIndex, bool) {
	data, err := readFile(f.getIndexPath())
	if err != nil {
		return team.TaskIndex{}, false
	}
	cache, ok := decodeIndexCache(data)
	if !ok || cache.modifiedAtNanos != f.getModifiedAtNanos() {
		return team.TaskIndex{}, false
	}
	return cache.TaskIndex, true
}

// writeIndex only logs a failure, since the next call then scans the files.
func (f TaskFiles) writeIndex(index team.TaskIndex) {
	cache := indexCache{TaskIndex: index, modifiedAtNanos: f.getModifiedAtNanos()}
	logging.DebugOnError(overwriteFile(f.getIndexPath(), cache.encode()), "write task index")
}

func (f TaskFiles) readTask(id int) (*team.Task, error) {
	data, err := readText(f.getTaskPath(id))
	if err != nil {
		return nil, err
	}
	task := new(team.Task)
	if err := json.Unmarshal(data, task, allowInvalidUTF8()); err != nil {
		return nil, corruptionError{err}
	}
	if task.ID != strconv.Itoa(id) {
		return nil, corruptionError{fmt.Errorf("its id is %q", task.ID)}
	}
	if !slices.Contains(taskStatuses[:], task.Status) {
		return nil, corruptionError{fmt.Errorf("its status is %q", task.Status)}
	}
	return task, nil
}

// loadIndexedTask returns errStaleIndex unless the task's file matches summary.
func (f TaskFiles) loadIndexedTask(summary team.TaskSummary) (*team.Task, error) {
	task, err := f.readTask(summary.ID)
	if isCorruption(err) || errors.Is(err, fs.ErrNotExist) || err == nil && !task.Summarize().Equal(summary) {
		return nil, errStaleIndex
	}
	return task, err
}

// Read calls read with the task list, and stores no change. It takes the lock
// only if the index is stale, in which case it calls read again.
func (f TaskFiles) Read(ctx context.Context, read func(*team.TaskList) error) error {
	if index, ok := f.readIndex(); ok {
		if err := read(team.NewTaskList(index, f.loadIndexedTask)); !errors.Is(err, errStaleIndex) {
			return err
		}
	}
	return f.store.withLock(ctx, tasksLock, func() error {
		_, _, err := f.apply(ctx, read)
		return err
	})
}

// Update calls update with the task list under its lock, and stores the changes
// if update returns nil. If another program has changed a task that update reads,
// it calls update again with a new list.
func (f TaskFiles) Update(ctx context.Context, update func(*team.TaskList) error) error {
	return f.store.withLock(ctx, tasksLock, func() error {
		list, previousLastID, err := f.apply(ctx, update)
		if err != nil {
			return err
		}
		return f.commit(list, previousLastID)
	})
}

// apply calls update on a current list. The caller holds the lock.
func (f TaskFiles) apply(ctx context.Context, update func(*team.TaskList) error) (list *team.TaskList, previousLastID int, err error) {
	const maxAttempts = 3
	index, valid := f.readIndex()
	for range maxAttempts {
		if !valid {
			index, _, err = f.scan(ctx, false)
			if err != nil {
				return nil, 0, err
			}
		}
		list = team.NewTaskList(index, f.loadIndexedTask)
		err = update(list)
		if !errors.Is(err, errStaleIndex) {
			break
		}
		valid = false
	}
	return list, index.LastID, err
}

func (f TaskFiles) commit(list *team.TaskList, previousLastID int) error {
	changes := list.GetChanges()
	var files []fileContent
	if list.LastID > previousLastID {
		files = append(files, f.buildWatermark(list.LastID))
	}
	for _, task := range changes.Written {
		files = append(files, fileContent{path: f.getTaskPath(team.ParseID(task.ID)), data: encodeJSON(task)})
	}
	if len(files)+len(changes.RemovedIDs) == 0 {
		return nil
	}
	// Invalidating the index first also sends lock-free readers to the lock.
	if err := overwriteFile(f.getIndexPath(), make([]byte, indexHeaderBytes)); err != nil {
		return err
	}
	f.store.PublishChange(TopicTasks)
	if err := replaceFiles(durable, files...); err != nil {
		return err
	}
	for _, id := range changes.RemovedIDs {
		if err := os.Remove(f.getTaskPath(id)); err != nil {
			return err
		}
	}
	f.store.Journal().Append(changes.Events...)
	f.writeIndex(list.TaskIndex)
	return nil
}

// List reads every task file, and returns the tasks sorted by ID.
func (f TaskFiles) List(ctx context.Context) (tasks []*team.Task, err error) {
	err = f.store.withLock(ctx, tasksLock, func() error {
		_, tasks, err = f.scan(ctx, true)
		return err
	})
	return tasks, err
}

// Iterate yields the tasks in order of ID, with one in memory at a time. It holds
// no lock while it yields, and skips a task that is deleted meanwhile.
func (f TaskFiles) Iterate(ctx context.Context) iter.Seq2[*team.Task, error] {
	return func(yield func(*team.Task, error) bool) {
		var index team.TaskIndex
		err := f.Read(ctx, func(list *team.TaskList) error {
			index = list.TaskIndex
			return nil
		})
		if err != nil {
			yield(nil, err)
			return
		}
		for _, summary := range index.Summaries {
			task, err := f.readOrRestoreTask(ctx, summary.ID)
			if task == nil && err == nil {
				continue
			}
			if !yield(task, err) || err != nil {
				return
			}
		}
	}
}

// readOrRestoreTask returns nil, and no error, for a task that has been removed.
func (f TaskFiles) readOrRestoreTask(ctx context.Context, id int) (task *team.Task, err error) {
	if task, err := f.readTask(id); err == nil {
		return task, ctx.Err()
	}
	err = f.Read(ctx, func(list *team.TaskList) error {
		if list.FindSummary(id) == nil {
			return nil
		}
		task, err = list.Get(id)
		return err
	})
	return task, err
}
