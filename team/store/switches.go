package store

import "teams/team"

// maxStoredSwitches bounds a member's list of switches. The journal has them all.
const maxStoredSwitches = 100

func (f StatusFiles) getSwitchesPath(member string) string { return f.getPath(member) + ".switches" }

// ListSwitches returns the latest changes of member's agent or model, oldest first.
func (f StatusFiles) ListSwitches(member string) []team.AgentSwitch {
	return readVolatileJSON[[]team.AgentSwitch](f.getSwitchesPath(member))
}

func (f StatusFiles) recordSwitch(member string, change team.AgentSwitch) error {
	switches := append(f.ListSwitches(member), change)
	f.store.Journal().Append(team.Event{Kind: team.AgentSwitched, By: team.System, Member: member, Text: change.String()})
	return writeJSON(volatile, f.getSwitchesPath(member), switches[max(0, len(switches)-maxStoredSwitches):])
}
