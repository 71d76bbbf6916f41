package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"teams/team"
)

// maxHookTimeoutSeconds keeps a timeout within the range of time.Duration.
const maxHookTimeoutSeconds = 1_000_000_000

// hooksByEvent holds a list for each hook event, in a settings file or a team file.
type hooksByEvent[T any] struct {
	TeammateIdle  []T `json:"TeammateIdle,omitempty" jsonschema:"Run before a teammate becomes idle. Exit 2 sends it stderr as a message."`
	TaskCreated   []T `json:"TaskCreated,omitempty" jsonschema:"Run before a task is created. Exit 2 rejects it; stderr is the reason."`
	TaskCompleted []T `json:"TaskCompleted,omitempty" jsonschema:"Run before a task is completed. Exit 2 rejects it; stderr is the reason."`
}

// getLists returns the lists in the order of listHookEvents.
func (h *hooksByEvent[T]) getLists() [3][]T {
	return [...][]T{h.TeammateIdle, h.TaskCreated, h.TaskCompleted}
}

// hookEvent is the name of an event and its field in a team.Hooks.
type hookEvent struct {
	name  string
	hooks *[]team.Hook
}

func listHookEvents(hooks *team.Hooks) [3]hookEvent {
	return [...]hookEvent{{"TeammateIdle", &hooks.TeammateIdle}, {"TaskCreated", &hooks.TaskCreated}, {"TaskCompleted", &hooks.TaskCompleted}}
}

// hookGroup is a matcher group in a settings file. It omits the matcher, which these events ignore.
type hookGroup struct {
	Type    located[string]        `json:"type"` // set only if a handler was written in the position of a group
	Command located[string]        `json:"command"`
	Hooks   []located[hookHandler] `json:"hooks"`
}

type hookHandler struct {
	Type        string   `json:"type"`
	Command     string   `json:"command"`
	Args        []string `json:"args"`
	Timeout     float64  `json:"timeout"`
	Shell       string   `json:"shell"`
	If          string   `json:"if"`
	Async       bool     `json:"async"`
	AsyncRewake bool     `json:"asyncRewake"`
}

// getUnsupportedReason returns why teams cannot run the hook, or "" if it can.
func (h hookHandler) getUnsupportedReason() string {
	switch {
	case normalize(cmp.Or(h.Type, "command")) != "command":
		return fmt.Sprintf("its type is %.40q, and teams runs only command hooks", h.Type)
	case h.Args == nil && normalize(cmp.Or(h.Shell, "bash")) != "bash":
		return fmt.Sprintf("its shell is %.40q; name that program in command and args instead", h.Shell)
	case h.If != "":
		return `"if" filters tool calls, and this event has none`
	}
	return ""
}

func validateHook(hook team.Hook) error {
	if isBlank(hook.Command) {
		return errors.New("a hook needs a command")
	}
	if inRange := hook.Timeout >= 0 && hook.Timeout <= maxHookTimeoutSeconds; !inRange { // NaN fails both comparisons
		return fmt.Errorf("a hook's timeout must be a number of seconds from 0 to %d, not %v", maxHookTimeoutSeconds, hook.Timeout)
	}
	return nil
}

// parseHooks sets l.hooks, and returns a warning for each hook that will not run as configured.
func (l *layer) parseHooks() (warnings []string, err error) {
	for eventIndex, event := range listHookEvents(&l.hooks) {
		for _, group := range l.document.Hooks.getLists()[eventIndex] {
			if handlerOffset := max(group.Type.offset, group.Command.offset); handlerOffset > 0 {
				return nil, l.errorf(l.findLine(handlerOffset),
					`a %s hook belongs in a group: [{"hooks": [{"type": "command", "command": "…"}]}]`, event.name)
			}
			for _, entry := range group.Hooks {
				handler := entry.value
				line := l.findLine(entry.offset)
				warningPrefix := fmt.Sprintf("%s: a %s hook ", l.formatLocation(line), event.name)
				if reason := handler.getUnsupportedReason(); reason != "" {
					warnings = append(warnings, warningPrefix+"will not run: "+reason)
					continue
				}
				hook := team.Hook{Command: handler.Command, Args: handler.Args, Timeout: handler.Timeout}
				if err := validateHook(hook); err != nil {
					return nil, l.errorf(line, "%s: %w", event.name, err)
				}
				if handler.Async || handler.AsyncRewake {
					warnings = append(warnings, warningPrefix+"is marked async, but teams runs it synchronously")
				}
				*event.hooks = append(*event.hooks, hook)
			}
		}
	}
	return warnings, nil
}

func (s *Settings) parseHooks() error {
	enabledLayers := filterHookEnabledLayers(s.layers)
	for _, layer := range s.layers {
		warnings, err := layer.parseHooks()
		if err != nil {
			return err
		}
		if slices.Contains(enabledLayers, layer) {
			s.addHookValues(layer, warnings)
		}
	}
	s.updateUserHooks()
	return nil
}

// addHookValues lists the hooks of enabledLayer, and the warnings about them.
func (s *Settings) addHookValues(enabledLayer *layer, warnings []string) {
	s.Warnings = append(s.Warnings, warnings...)
	for _, event := range listHookEvents(&enabledLayer.hooks) {
		for _, hook := range *event.hooks {
			s.Values = append(s.Values, Value{Key: "hooks." + event.name, Value: formatHook(hook), Source: enabledLayer.formatLocation(0)})
		}
	}
}

func (s *Settings) updateUserHooks() {
	s.UserHooks = mergeEnabledHooks(slices.DeleteFunc(s.listHookLayers(), func(layer *layer) bool { return layer.scope == projectScope }))
}

// Hooks returns the enabled hooks of every layer. Use them only if ListTrustRequests returns nothing.
func (s *Settings) Hooks() team.Hooks { return mergeEnabledHooks(s.listHookLayers()) }

// filterHookEnabledLayers returns the layers whose hooks are enabled. Only managed
// settings can disable managed hooks.
func filterHookEnabledLayers(layers []*layer) []*layer {
	var managedDisabled, unmanagedDisabled, managedOnly bool
	for _, layer := range layers {
		if setting := layer.document.DisableAllHooks; setting.offset > 0 {
			unmanagedDisabled = setting.value
			managedDisabled = setting.value && layer.scope == managedScope
		}
		if setting := layer.document.ManagedHooksOnly; setting.offset > 0 && layer.scope == managedScope {
			managedOnly = setting.value
		}
	}
	return slices.DeleteFunc(slices.Clone(layers), func(layer *layer) bool {
		return managedDisabled || layer.scope != managedScope && (unmanagedDisabled || managedOnly)
	})
}

func mergeEnabledHooks(layers []*layer) team.Hooks {
	var hookSets []team.Hooks
	for _, layer := range filterHookEnabledLayers(layers) {
		hookSets = append(hookSets, layer.hooks)
	}
	return MergeHooks(hookSets...)
}

// MergeHooks concatenates hookSets in order, and removes duplicate commands within each event.
func MergeHooks(hookSets ...team.Hooks) team.Hooks {
	var merged team.Hooks
	for eventIndex, event := range listHookEvents(&merged) {
		seen := map[string]bool{}
		for _, hookSet := range hookSets {
			for _, hook := range *listHookEvents(&hookSet)[eventIndex].hooks {
				if command := fmt.Sprint(formatHook(hook), hook.Env); !seen[command] {
					seen[command] = true
					*event.hooks = append(*event.hooks, hook)
				}
			}
		}
	}
	return merged
}

func formatHook(hook team.Hook) string {
	if hook.Args == nil {
		return strconv.Quote(hook.Command)
	}
	return fmt.Sprintf("%q", slices.Concat([]string{hook.Command}, hook.Args))
}
