// Package identity determines on whose behalf a process acts: the user or a member.
package identity

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/proc"
	"teams/team"
	"teams/team/store"
)

// SupervisorCommand is the first argument of a supervisor process.
const SupervisorCommand = "pane"

// Caller is the principal of an operation.
type Caller struct {
	// Name is team.User, team.System or a member's name.
	Name string
	// IdentityMismatch means that the process runs inside the member Name, but
	// that its environment names someone else.
	IdentityMismatch bool
}

// User returns the caller outside every member.
func User() Caller { return Caller{Name: team.User} }

// System returns the caller for the launcher, the controller and the supervisors' own actions.
func System() Caller { return Caller{Name: team.System} }

// Member returns the caller that acts as the member name.
func Member(name string) Caller { return Caller{Name: name} }

// IsUser reports whether the caller is the user.
func (c Caller) IsUser() bool { return c.Name == team.User }

// RequireUser returns a Denied error that names action, unless the caller is the user.
func (c Caller) RequireUser(action string) error {
	if c.IsUser() {
		return nil
	}
	return errkind.Denied.Errorf("only the user can %s, and this runs inside the member %s", action, c.Name)
}

// Resolve returns this process's caller in the team teamName. Process ancestry
// takes precedence over TEAMS_MEMBER, with which the user can act as a member.
func Resolve(teamName string) (Caller, error) {
	claimedName := os.Getenv(team.MemberVar)
	ancestorTeam, member := FindAncestorMember()
	switch {
	case ancestorTeam == teamName:
		if owner := resolveGateOwner(teamName); owner != "" {
			return Caller{Name: owner}, nil
		}
		if claimedName == "" && isAdoptedMember(teamName, member) { // its environment predates the team
			return Member(member), nil
		}
		normalized, err := team.NormalizeName(claimedName)
		return Caller{Name: member, IdentityMismatch: err != nil || normalized != member}, nil
	case ancestorTeam != "":
		return Caller{}, errkind.Denied.Errorf("this runs inside %s of team %s, which cannot act in team %s", member, ancestorTeam, teamName)
	case claimedName == "":
		return User(), nil
	}
	teamStore, err := store.Open(teamName)
	if err != nil {
		return Caller{}, err
	}
	roster, err := teamStore.ReadRoster()
	if err != nil {
		return Caller{}, err
	}
	name, err := roster.ResolveParticipant(claimedName)
	return Caller{Name: name}, err
}

// ResolveWithoutTeam returns the caller of an operation that only the user may
// perform: a member of any team, or else the user.
func ResolveWithoutTeam() Caller {
	if _, member := FindAncestorMember(); member != "" {
		return Member(member)
	}
	claimedName := os.Getenv(team.MemberVar)
	switch {
	case claimedName == "" || strings.EqualFold(claimedName, team.User):
		return User()
	case claimedName == team.System:
		return Member(team.MemberVar + "=" + claimedName) // an environment variable never grants System
	}
	return Member(claimedName)
}

// ParseSupervisorProcess returns the team directory and the member of the
// supervisor with pid, or empty strings if pid is not a supervisor.
func ParseSupervisorProcess(pid int) (teamDir, member string) {
	args := proc.ReadArgs(pid)
	if len(args) != 3 || args[1] != SupervisorCommand || !strings.HasSuffix(args[2], store.SpecSuffix) {
		return "", ""
	}
	return filepath.Dir(filepath.Dir(args[2])), strings.TrimSuffix(filepath.Base(args[2]), store.SpecSuffix)
}

// FindAncestorMember returns the member whose supervisor or adopted process is an ancestor
// of this process, whatever the environment says. A supervisor adopts its member's
// orphans, so a detached process is found too. It ignores teams in another state
// directory, such as those of a test suite.
func FindAncestorMember() (teamName, member string) {
	stateDir, err := team.GetStateDir()
	if err != nil {
		logging.DebugOnError(err, "find state directory")
		return "", ""
	}
	for _, pid := range proc.ListAncestors(os.Getpid()) {
		if teamName, member = store.FindAdoptedMember(stateDir, pid); teamName != "" {
			return teamName, member
		}
		teamDir, name := ParseSupervisorProcess(pid)
		if teamDir == "" || !pathutil.IsSame(filepath.Dir(teamDir), stateDir) {
			continue
		}
		teamStore := store.New(store.Location{Name: filepath.Base(teamDir), StateDir: stateDir})
		if teamStore.Statuses().Read(name).SupervisorPID == pid {
			return teamStore.Name, name
		}
	}
	// No supervisor adopts the orphans of an adopted session, but they keep its environment.
	if pid, err := strconv.Atoi(os.Getenv("CLAUDE_PID")); err == nil {
		return store.FindAdoptedMember(stateDir, pid)
	}
	return "", ""
}

func isAdoptedMember(teamName, member string) bool {
	teamStore, err := store.Open(teamName)
	if err != nil {
		logging.DebugOnError(err, "open team")
		return false
	}
	roster, err := teamStore.ReadRoster()
	logging.DebugOnError(err, "read roster")
	return err == nil && roster.Run.Adoption.Includes(member)
}

// resolveGateOwner returns the task owner on whose behalf this process runs as a check or a hook, or "".
func resolveGateOwner(teamName string) string {
	token := os.Getenv(store.GateTokenVar)
	if token == "" {
		return ""
	}
	teamStore, err := store.Open(teamName)
	if err != nil {
		logging.DebugOnError(err, "open team")
		return ""
	}
	return teamStore.RunState().ResolveGateToken(token)
}
