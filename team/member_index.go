package team

import (
	"cmp"
	"slices"
	"strconv"
)

// The environment variables that distinguish the resources of one member from another's.
const (
	MemberIndexVar = "TEAMS_MEMBER_INDEX"
	PortVar        = "TEAMS_PORT"
)

// GetMemberIndex returns the number that identifies name in the team. Any name that is not a member's gets the next unused number.
func (r *Roster) GetMemberIndex(name string) int {
	if position := slices.IndexFunc(r.Members, func(member Member) bool { return member.Name == name }); position >= 0 {
		return cmp.Or(r.Members[position].Index, position) // earlier releases stored no index
	}
	if len(r.Members) == 0 {
		return 0
	}
	return r.GetMemberIndex(r.Members[len(r.Members)-1].Name) + 1
}

// BuildIndexEnv returns the KEY=value pairs for the index of name, and for firstPort.
func (r *Roster) BuildIndexEnv(name string, firstPort int) []string {
	return []string{MemberIndexVar + "=" + strconv.Itoa(r.GetMemberIndex(name)), PortVar + "=" + strconv.Itoa(firstPort)}
}

// Base is the commit at which the integration branch was created.
type Base struct {
	Commit string `json:"commit"`
	Branch string `json:"branch,omitzero"` // the user's branch at that time, if it is known
}
