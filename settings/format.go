package settings

// The types in this file define the team file format. The decoder and the schema both
// follow their tags. A list item may be a scalar, which is the value of its first key.

type fileSpec struct {
	Position  position               `json:"-"`
	Name      string                 `json:"name,omitempty" jsonschema:"The team's name."`
	Goal      string                 `json:"goal,omitempty" jsonschema:"The team's goal. A goal on the command line overrides it."`
	Lead      *memberSpec            `json:"lead,omitempty" jsonschema:"The lead, with the same keys as a member. Its name is optional."`
	Members   []memberSpec           `json:"members,omitempty" jsonschema:"The teammates. A string item is the name of a teammate."`
	Tasks     []taskSpec             `json:"tasks,omitempty" jsonschema:"The initial tasks. A string item is the subject of a task."`
	Setup     string                 `json:"setup,omitempty" jsonschema:"A shell command that runs in each new worktree, such as npm ci."`
	Notify    string                 `json:"notify,omitempty" jsonschema:"A shell command that receives each notification as JSON."`
	Check     string                 `json:"check,omitempty" jsonschema:"A shell command that must exit 0 before any task is completed."`
	CheckJobs *int                   `json:"checkJobs,omitempty" jsonschema:"The number of checks that run at once. Default: 2."`
	Reviewer  string                 `json:"reviewer,omitempty" jsonschema:"The member, or human, that approves each task."`
	Allow     []string               `json:"allow,omitempty" jsonschema:"Rules in Claude Code's syntax that allow calls for every member."`
	Context   contextName            `json:"context,omitempty" jsonschema:"Whether a task starts a new model context. Default: auto."`
	Hooks     hooksByEvent[hookSpec] `json:"hooks,omitzero" jsonschema:"Commands that can reject work. They read Claude Code's hook JSON."`
}

type memberSpec struct {
	Position    position          `json:"-"`
	Name        string            `json:"name,omitempty" jsonschema:"The member's name. It is case-insensitive, and spaces become hyphens."`
	Brief       string            `json:"brief,omitempty" jsonschema:"The member's instructions, included in its initial prompt."`
	Role        string            `json:"role,omitempty" jsonschema:"A Claude Code agent definition: project, user, plugin or built-in."`
	Agent       agentName         `json:"agent,omitempty" jsonschema:"The agent to run. acp requires a command."`
	Command     commandLine       `json:"command,omitempty" jsonschema:"The program of a command or acp member: argv, or a string for sh -c."`
	Model       string            `json:"model,omitempty" jsonschema:"The model, as the agent names it."`
	Fallback    []fallbackSpec    `json:"fallback,omitempty" jsonschema:"The models or agents that take over during an outage, in order."`
	Dir         string            `json:"dir,omitempty" jsonschema:"The member's working directory."`
	Env         map[string]string `json:"env,omitempty" jsonschema:"Additional environment variables for this member."`
	Permission  permissionName    `json:"permissionMode,omitempty" jsonschema:"The permission mode. The default is the lead's."`
	ReadOnly    bool              `json:"readOnly,omitempty" jsonschema:"Disable the edit tools, and ask before any other file change."`
	Worktree    bool              `json:"worktree,omitempty" jsonschema:"Run the member in its own git worktree."`
	MaySpawn    bool              `json:"maySpawn,omitempty" jsonschema:"Allow the member to spawn helpers, within the team's member limit."`
	Claim       *bool             `json:"claim,omitempty" jsonschema:"If false, the member claims only tasks assigned to it. Default: true."`
	Context     contextName       `json:"context,omitempty" jsonschema:"Whether a task starts a new model context. Default: the team's."`
	Host        string            `json:"host,omitempty" jsonschema:"ssh://[USER@]HOST[:PORT], k8s://CONTEXT/NAMESPACE, container or local."`
	Image       string            `json:"image,omitempty" jsonschema:"The image of a member in a container or a pod."`
	PodTemplate string            `json:"podTemplate,omitempty" jsonschema:"A Pod manifest, relative to this file. Its first container runs."`
}

type taskSpec struct {
	Position    position `json:"-"`
	Subject     string   `json:"subject" jsonschema:"A one-line summary of the task."`
	Key         string   `json:"key,omitempty" jsonschema:"The identifier by which other tasks refer to this one."`
	Description string   `json:"description,omitempty" jsonschema:"The owner's instructions, including what the result must contain."`
	Owner       string   `json:"owner,omitempty" jsonschema:"The assigned member. By default, the first idle teammate claims the task."`
	After       []string `json:"after,omitempty" jsonschema:"The keys of the prerequisite tasks. Their results are delivered with this task."`
	Check       string   `json:"check,omitempty" jsonschema:"A shell command that must exit 0 in the owner's directory before completion."`
	Priority    int      `json:"priority,omitempty" jsonschema:"Tasks with a higher priority are claimed first. Default: 0."`
	Reviewer    string   `json:"reviewer,omitempty" jsonschema:"The member, or human, that approves this task. Default: the team's reviewer."`
}

type hookSpec struct {
	Position position `json:"-"`
	Command  string   `json:"command" jsonschema:"A shell command, or a program if args is set."`
	Args     []string `json:"args,omitempty" jsonschema:"The program's arguments. If set, no shell is used."`
	Timeout  float64  `json:"timeout,omitempty" jsonschema:"The timeout in seconds. Default: 600."`
}

type (
	agentName      string
	permissionName string
	contextName    string
	commandLine    []string
)
