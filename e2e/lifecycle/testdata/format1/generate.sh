#!/bin/bash
# Regenerates the team "unmerged" of the format 1 fixture. The argument must be a teams binary built from commit 3a81356.
# Usage: generate.sh TEAMS_BINARY OUTPUT_DIRECTORY
set -euo pipefail
root=$(mktemp -d /tmp/format1.XXXXXX)
trap 'rm -rf "$root"' EXIT
mkdir -p "$root"/{bin,home,project} "$2"
cp "$1" "$root/bin/teams"
output=$(realpath "$2")
state=$root/home/.local/state/teams

cat >"$root/team.yaml" <<'YAML'
name: unmerged
lead: {command: [sleep, 1000]}
members:
  - {name: ann, command: [sleep, 1000]}
  - {name: bob, command: [sleep, 1000]}
tasks:
  - {subject: Completed, owner: ann}
  - {subject: Unfinished, owner: bob, after: 1, check: test -e untracked.txt}
YAML

cd "$root/project"
env -i HOME="$root/home" PATH="$root/bin:/usr/bin:/bin" worktrees="$state/unmerged/worktrees" bash -euo pipefail <<'SCRIPT'
git config --global user.name Test
git config --global user.email test@example.invalid
git init -q -b main
echo original | tee modified.txt >deleted.txt
git add . && git commit -qm Start
teams up -f ../team.yaml --worktrees --teammate-mode headless --detach </dev/null
trap 'teams down' EXIT
TEAMS_MEMBER=ann teams task claim 1
echo completed >"$worktrees/ann/completed.txt"
TEAMS_MEMBER=ann teams task done 1 --result "Wrote completed.txt"
TEAMS_MEMBER=bob teams task claim 2
cd "$worktrees/bob"
echo committed >committed.txt
git add . && git commit -qm "Work in progress"
echo staged >staged.txt
git add staged.txt
echo modified >modified.txt
echo untracked >untracked.txt
rm deleted.txt
cd "$OLDPWD"
SCRIPT

# Lock files and logs are empty. The test recreates the symlink "claude" and the worktree's .git file, which git cannot store.
rm -rf "$output"/{state/unmerged,claude/tasks/unmerged,git}
mkdir -p "$output"/{state,claude/tasks,git/worktrees/bob}
cp -R "$state/unmerged" "$output/state/"
rm -r "$output"/state/unmerged/{locks,logs,claude,worktrees/bob/.git}
cp -R "$root/home/.claude/tasks/unmerged" "$output/claude/tasks/"
cp .git/worktrees/bob/{HEAD,commondir,gitdir,teams-*} "$output/git/worktrees/bob/"
git fast-export --all >"$output/git/branches.fast-export"
git -C "$state/unmerged/worktrees/bob" diff --cached >"$output/git/staged.patch"
sed -i "s|$root/project|/PROJECT|g; s|$root/home|/HOME|g" "$output/state/unmerged/team.json" "$output/git/worktrees/bob/gitdir"
find "$output" -type d -empty -delete
