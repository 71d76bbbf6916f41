//go:build hosts

package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"teams/internal/testenv"
)

// testImage is the image of scripts/build-test-image.
const testImage = "localhost/teams-test:1"

// usePodman puts a podman on the PATH that runs rootless, as the second user, with no network.
func (f *fixture) usePodman() {
	owner := testenv.New(f.T)
	f.MustRun("chown", "-hR", testenv.HostUser+":", owner.Root)
	f.WriteFile(f.BinDir+"/podman", fmt.Sprintf(`#!/bin/sh
subcommand=$1; shift; cd /
[ "$subcommand" != run ] || set -- --pull=never --network=none "$@"
exec setpriv --reuid=%[1]s --regid=%[1]s --clear-groups env -i PATH=/usr/bin:/usr/sbin HOME=%[2]s/home XDG_RUNTIME_DIR=%[2]s/t \
  podman --runtime=runc --cgroup-manager=cgroupfs --events-backend=none --storage-driver=vfs "$subcommand" "$@"
`, testenv.HostUser, owner.Root))
	f.MustRun("podman", "load", "--quiet", "--input", os.Getenv("TEAMS_TEST_IMAGE"))
}

func (f *fixture) waitForNoContainers() {
	f.T.Helper()
	f.WaitUntil("all containers to be removed", func() bool { return f.MustRun("podman", "ps", "--all", "--quiet") == "" })
}

func TestContainerBacklog(t *testing.T) {
	f := newFixture(t)
	f.usePodman()
	f.assertContains(f.runBacklog("--host", "container", "--image", testImage), " 1000 SETUP")
	f.waitForNoContainers()
}

func TestContainerLifecycle(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.usePodman()
	member := formatScriptMember("ann", shellMemberScript, "env: {TOKEN: secret-value},")
	f.assertExitCode(f.tryStartHeadlessTeam(member, "--host", "container", "--image", "localhost/missing"), 1, "image not known")
	f.assertContains(f.Run("teams", "doctor", "--host", "container", "--image", testImage).Stdout, "teams runs there", "claude")

	f.Setenv("TEAMS_REMOTE_LEASE=15s")
	f.startHeadlessTeam(member, "--host", "container", "--image", testImage)
	f.assertContains(f.runInMember("ann", "echo DRAFT >draft; echo $TOKEN; ls "+f.Project), "secret-value", "No such file")
	containerID := f.MustRun("podman", "ps", "--quiet")
	if description := f.MustRun("podman", "inspect", containerID); strings.Contains(description, "secret-value") {
		t.Fatalf("the container's configuration contains the secret:\n%s", description)
	}
	f.WaitUntil("the periodic fetch", func() bool { return f.readMemberBranchFile("ann", "draft") == "DRAFT\n" })
	f.MustRun("podman", "kill", containerID)
	f.waitForUserMessage("is being restarted")
	f.assertContains(f.runInMember("ann", "cat draft; echo FINAL >draft"), "DRAFT")
	f.MustRun("teams", "down")
	f.assertContains(f.readMemberBranchFile("ann", "draft"), "FINAL")
	f.waitForNoContainers()

	f.MustRun("teams", "resume", "--team", "hosts", "--detach")
	f.KillAll()
	f.waitForNoContainers()
}
