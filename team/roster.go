package team

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"teams/backends"
	"teams/internal/errkind"
)

// FormatVersion is the version of the files in a team's directory.
const FormatVersion = 1

// Roster is the durable record of a team.
type Roster struct {
	Format    int       `json:"format"`
	Project   string    `json:"project"`
	Goal      string    `json:"goal,omitzero"`
	CreatedAt time.Time `json:"created"`
	Lead      string    `json:"lead,omitzero"` // empty if the team has no lead
	Members   []Member  `json:"members"`
	Hooks     Hooks     `json:"hooks,omitzero"`
	// Setup is a shell command that runs in each new worktree.
	Setup string `json:"setup,omitzero"`
	// Notify is the team file's notify command. Run.Notify and TEAMS_NOTIFY take precedence.
	Notify string `json:"notify,omitzero"`
	// Check is a shell command that must succeed before any task is completed.
	Check     string `json:"check,omitzero"`
	CheckJobs int    `json:"checkJobs,omitzero"` // 0 means DefaultCheckJobs
	// Reviewer approves the tasks that name no reviewer of their own: a member, or User.
	Reviewer string `json:"reviewer,omitzero"`
	// Allow has the rules, in Claude Code's syntax, that allow calls for every member.
	Allow []string `json:"allow,omitempty"`
	// SkipPermissions is set by --dangerously-skip-permissions.
	SkipPermissions bool `json:"skipPermissions,omitzero"`
	// Template has the defaults of members that are spawned later.
	Template Member `json:"template"`
	// Hosts are the canonical hosts among which teammates with no host of their own are distributed.
	Hosts []string `json:"hosts,omitempty"`
	// HostEnv names the variables of the launching process that every remote member receives.
	HostEnv []string `json:"hostEnv,omitempty"`
	// SpawnLimit is the number of running members beyond which agents cannot spawn more.
	SpawnLimit   int        `json:"spawnCap"`
	CacheTTL     string     `json:"cacheTTL,omitzero"`
	BranchPrefix string     `json:"branch,omitzero"` // of the team's git branches
	Acceptance   Acceptance `json:"acceptance,omitzero"`
	Run          Run        `json:"run"`
}

// Run is one execution of a team, from `up` or `resume` until it ends.
type Run struct {
	ID        string        `json:"key"` // marks the run's panes and processes
	Mode      backends.Mode `json:"mode"`
	StartedAt time.Time     `json:"started"`
	// Foreground ties the run to the process that started it.
	Foreground bool `json:"hosted,omitzero"`
	// ExitWhenDone ends the run when no member has work left.
	ExitWhenDone          bool      `json:"toCompletion,omitzero"`
	MaxTokens             int64     `json:"maxTokens,omitzero"`
	MaxCostUSD            float64   `json:"maxCostUSD,omitzero"`
	Deadline              time.Time `json:"deadline,omitzero"`
	ApprovalTimeoutMillis int64     `json:"approvalMillis,omitzero"`
	RetryTimeoutMillis    int64     `json:"retryMillis,omitzero"`
	StallTimeoutMillis    int64     `json:"stallMillis,omitzero"`   // see GetStallTimeout
	SuspendAfterMillis    int64     `json:"suspendMillis,omitzero"` // negative means never; see GetSuspendAfter
	// Notify is a shell command that receives each Notification.
	Notify string `json:"notify,omitzero"`
	// IsPaused holds every member at its next tool call.
	IsPaused bool `json:"paused,omitzero"`
	// Adoption is set if /teams:up started the run.
	Adoption Adoption `json:"adoption,omitzero"`
	// Outcome is set when the run is asked to end.
	Outcome *Outcome `json:"outcome,omitzero"`
	// ClosedAt is set after its last process has exited.
	ClosedAt time.Time `json:"closed,omitzero"`
}

// Start gives the run a new ID and its start time.
func (r *Run) Start() {
	r.ID = strings.ToLower(rand.Text()[:12])
	r.StartedAt = time.Now()
}

// HasBudget reports whether the run has a limit on tokens or on cost.
func (r *Run) HasBudget() bool { return r.MaxTokens > 0 || r.MaxCostUSD > 0 }

// IsClosed reports whether the run has ended and has been cleaned up.
func (r *Run) IsClosed() bool { return !r.ClosedAt.IsZero() }

// Outcome is the reason why a run ended.
type Outcome struct {
	Reason string       `json:"reason"`
	Code   errkind.Kind `json:"code,omitzero"`
	// ByUser means that the user ended the run, so its end says nothing of the work.
	ByUser bool `json:"byUser,omitzero"`
}

// Err returns nil for a successful outcome, and otherwise an error of kind Code.
func (o Outcome) Err() error {
	if o.Code == 0 {
		return nil
	}
	return o.Code.Errorf("%s", o.Reason)
}

// NewEndedError returns the error for an operation that needs a running team.
func NewEndedError(teamName string) error {
	return errkind.NotFound.Errorf("team %s has ended; `teams resume --team %[1]s` restarts it", teamName)
}

// Spec describes a team to create.
type Spec struct {
	// Name is the name that the user chose. If empty, an unused name is derived from the project.
	Name   string
	Roster Roster
	Tasks  []TaskSpec
	// SelectBranchPrefix, if set, can replace the default prefix of the team's branches.
	SelectBranchPrefix func(defaultPrefix string) string
}

// Validate checks the goal and the tasks of the spec.
func (s *Spec) Validate() error {
	if err := CheckText("the goal", s.Roster.Goal); err != nil {
		return err
	}
	_, err := new(TaskList).BuildTasks(&s.Roster, User, s.Tasks, 1)
	return err
}

// DeriveName returns the default team name for the project, short enough for a numeric suffix.
func (s *Spec) DeriveName() string {
	isSeparator := func(character rune) bool { return !isNameRune(character) || character == '.' }
	words := strings.FieldsFunc(filepath.Base(s.Roster.Project), isSeparator)
	name, err := NormalizeName(fmt.Sprintf("%.14s", strings.Join(words, "-")))
	if err != nil {
		return "team"
	}
	return name
}

// FindMember returns the member with exactly this name, or nil.
func (r *Roster) FindMember(name string) *Member {
	for index := range r.Members {
		if r.Members[index].Name == name {
			return &r.Members[index]
		}
	}
	return nil
}

// ResolveMember returns the member that input names, in any spelling or as "lead".
func (r *Roster) ResolveMember(input string) (*Member, error) {
	name, err := NormalizeName(strings.TrimPrefix(input, "@"))
	if name == LeadAlias {
		name = r.Lead
	}
	if member := r.FindMember(name); err == nil && member != nil {
		return member, nil
	}
	memberNames := r.ListParticipants()[1:]
	return nil, errkind.Usage.Errorf("there is no member %.80q; the members are %s", input, strings.Join(memberNames, ", "))
}

// ResolveParticipant is ResolveMember for an input that may also name the user.
func (r *Roster) ResolveParticipant(input string) (string, error) {
	if matchesName(input, User) {
		return User, nil
	}
	member, err := r.ResolveMember(input)
	if err != nil {
		return "", err
	}
	return member.Name, nil
}

// ListParticipants returns the owners of inboxes: the user, then the members.
func (r *Roster) ListParticipants() []string {
	names := []string{User}
	for _, member := range r.Members {
		names = append(names, member.Name)
	}
	return names
}

// IsAgent reports whether name is a member that a model drives.
func (r *Roster) IsAgent(name string) bool {
	member := r.FindMember(name)
	return member != nil && member.Agent != Command
}

// IsPrivileged reports whether name may change other members and their tasks.
func (r *Roster) IsPrivileged(name string) bool { return name == User || name == r.Lead }

// EscalationTarget returns who is notified of a member's problems: its parent,
// otherwise the lead, otherwise the user.
func (r *Roster) EscalationTarget(name string) string {
	member := r.FindMember(name)
	switch {
	case member != nil && member.Parent != "":
		return member.Parent
	case r.Lead != "" && r.Lead != name:
		return r.Lead
	}
	return User
}

// HasWorktree reports whether name is a member with a worktree.
func (r *Roster) HasWorktree(name string) bool {
	member := r.FindMember(name)
	return member != nil && member.Worktree
}

// HasWorktrees reports whether any member is configured with a worktree.
func (r *Roster) HasWorktrees() bool {
	return slices.ContainsFunc(r.Members, func(member Member) bool { return member.Worktree })
}
