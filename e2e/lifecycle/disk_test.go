package lifecycle_test

import (
	"os"
	"testing"
)

// smallDiskScript must run in its own mount namespace. It mounts a 1 MB file system on $DISK.
const smallDiskScript = `set -u
mount -t tmpfs -o size=1m tmpfs "$DISK" || exit
export CLAUDE_CONFIG_DIR=$DISK/claude XDG_STATE_HOME=$STATE
teams up -f "$TEAM_FILE" --name api --teammate-mode headless -d >/dev/null || exit
teams send ann first >/dev/null
attempt_writes() {
	teams send ann lost; echo "$1 send $?"
	teams task add Lost; echo "$1 add $?"
	teams task done 1; echo "$1 done $?"
}
cat /dev/zero >"$DISK/filler" 2>/dev/null
attempt_writes full
rm "$DISK/filler"
if [ "${STATE#"$DISK"}" = "$STATE" ]; then
	mount -o remount,ro "$DISK" || exit
	attempt_writes read-only
	mount -o remount,rw "$DISK"
fi
TEAMS_MEMBER=ann teams inbox
teams task list
cat /dev/zero >"$DISK/filler" 2>/dev/null
teams down
`

func TestFullAndReadOnlyDisk(t *testing.T) {
	for _, stateHome := range []string{"/state", "/disk/state"} {
		t.Run(stateHome, func(t *testing.T) {
			f := newFixture(t)
			f.RequireNoError(os.Mkdir(f.Root+"/disk", 0o700))
			teamFile := f.writeTeamFile(sleepingTeamYAML + "tasks: [{subject: Intact}]")
			result := f.WithVars("DISK="+f.Root+"/disk", "STATE="+f.Root+stateHome, "TEAM_FILE="+teamFile).
				Run("unshare", "--map-root-user", "--mount", "sh", "-c", smallDiskScript)
			output := result.Stdout + result.Stderr
			f.assertContains(output, "full send 1\nfull add 1\nfull done 1\n", "human: first\nID", "1   pending  -      -      Intact\n",
				"not sent to ann: cannot write", "no space left on device")
			if stateHome == "/state" {
				f.assertContains(output, "read-only send 1\nread-only add 1\nread-only done 1\n", "read-only file system")
			}
			f.assertEqual("remaining process count", len(f.listCommandLines()), 0)
		})
	}
}
