# A team for this project. `teams up "YOUR GOAL"` finds this file automatically, and
# `teams up --dry-run` checks it. Every key is optional, except a member's name
# and a task's subject.

# name: api
# goal: Add rate limiting      # a goal on the command line overrides it
# lead: {model: opus}          # the same keys as a member

members:
  - name: builder
    brief: |
      Make the changes that your tasks ask for, with tests. In each result, say
      which files you changed and what you ran.
    # role: go-expert          # a definition in .claude/agents/ or ~/.claude/agents/
    # agent: claude            # or codex, opencode, gemini
    # model: sonnet
    # dir: services/api
    # env: {LOG_LEVEL: debug}
    # permissionMode: plan     # default: the lead's
    # worktree: true           # its own git worktree
    # maySpawn: true           # may spawn helpers

  - name: reviewer
    brief: |
      Check finished work against the goal. Report each defect with its file, its
      line and a fix. Change no files.
    readOnly: true             # changes no file without your approval
    claim: false               # claims only tasks that are assigned to it

  # - name: watcher
  #   command: [./scripts/watch.sh]   # any program instead of an agent

# Without tasks here, the lead writes them from the goal.
# tasks:
#   - {key: code, subject: Write the limiter, owner: builder, check: go test ./...}
#   - {subject: Review the limiter, owner: reviewer, after: [code]}

# A hook that exits 2 rejects the operation, with its stderr as the reason.
# hooks:
#   TaskCompleted: [./scripts/lint.sh]

# A command, check, hook, env, more permissive mode or dir outside the project
# takes effect only after `teams trust`.
