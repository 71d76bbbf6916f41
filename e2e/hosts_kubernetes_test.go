//go:build hosts

package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"teams/internal/testenv"
)

// useCluster creates namespace in the cluster of scripts/with-cluster, and returns its host,
// whose context has only the permissions of the example RBAC. The current context has all.
func (f *fixture) useCluster(namespace string) (host string) {
	kubectl, err := exec.LookPath("kubectl")
	f.RequireNoError(err)
	if os.Getenv("TEAMS_TEST_CLUSTER") == "" {
		f.T.Fatalf("run this test through scripts/with-cluster")
	}
	f.LinkProgram("kubectl", kubectl)
	kubeconfig := f.Root + "/kubeconfig"
	f.WriteFile(kubeconfig, f.ReadFile(os.Getenv("KUBECONFIG")))
	f.Setenv("KUBECONFIG=" + kubeconfig)
	f.MustRun("kubectl", "create", "namespace", namespace)
	f.MustRun("kubectl", "config", "set-context", "test", "--namespace", namespace)
	f.MustRun("kubectl", "apply", "--filename", testenv.FindSourceRoot()+"/docs/hosts/rbac.yaml")
	f.WaitUntil("the default service account", func() bool { return f.Run("kubectl", "get", "serviceaccount", "default").ExitCode == 0 })
	f.MustRun("kubectl", "config", "set-credentials", "launcher", "--token", f.MustRun("kubectl", "create", "token", "teams-launcher"))
	f.MustRun("kubectl", "config", "set-context", "limited", "--cluster", "test", "--user", "launcher")
	return "k8s://limited/" + namespace
}

func (f *fixture) listPods() string { return f.MustRun("kubectl", "get", "pods", "--output=name") }

func TestKubernetesBacklog(t *testing.T) {
	f := newFixture(t)
	host := f.useCluster("backlog")
	f.assertContains(f.runBacklog("--host", host, "--image", testImage), " 1000 SETUP")
	if pods := f.listPods(); pods != "" {
		t.Fatalf("pods remain after the run: %s", pods)
	}
}

func TestKubernetesReplacesAnEvictedPod(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	host := f.useCluster("eviction")
	f.Setenv("TEAMS_REMOTE_LEASE=20s")
	f.startHeadlessTeam(formatScriptMember("ann", shellMemberScript, "env: {TOKEN: secret-value},"), "--host", host, "--image", testImage)
	if manifest := f.MustRun("kubectl", "get", "pods", "--output=json"); strings.Contains(manifest, "secret-value") {
		t.Fatalf("the pod's spec contains the secret:\n%s", manifest)
	}
	f.assertContains(f.runInMember("ann", "echo DRAFT >draft; echo $TOKEN; ls /var/run/secrets"), "secret-value", "No such file")
	podName := strings.TrimPrefix(f.listPods(), "pod/")
	eviction := fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%q}}`, podName)
	f.assertExitCode(f.RunWithStdin(eviction, "kubectl", "create", "--raw", "/api/v1/namespaces/eviction/pods/"+podName+"/eviction", "-f-"), 0)
	f.waitForUserMessage("is being restarted")
	f.assertContains(f.runInMember("ann", "cat draft"), "DRAFT")

	f.KillAll()
	f.WaitUntil("the pod to end after its lease", func() bool {
		return f.MustRun("kubectl", "get", "pods", "--output=jsonpath={.items[*].status.phase}") == "Succeeded"
	})
	f.MustRun("teams", "down", "hosts")
	if pods := f.listPods(); pods != "" {
		t.Fatalf("pods remain after down: %s", pods)
	}
}

func TestKubernetesFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	host := f.useCluster("failures")
	f.Setenv("TEAMS_SCHEDULING_TIMEOUT=3s")
	member := formatScriptMember("ann", shellMemberScript, "podTemplate: ./pod.yaml,")
	for spec, expected := range map[string]string{
		"{nodeSelector: {disk: none}, containers: [{image: " + testImage + "}]}": "didn't match Pod's node affinity/selector",
		"{containers: [{image: localhost/missing, imagePullPolicy: Never}]}":     "ErrImageNeverPull",
	} {
		f.WriteFile(f.Root+"/pod.yaml", "kind: Pod\nspec: "+spec)
		f.assertExitCode(f.tryStartHeadlessTeam(member, "--host", host), 1, expected)
	}
	f.assertExitCode(f.tryStartHeadlessTeam(member, "--host", "k8s://limited/default"), 1, "forbidden", "pods/exec")
	if pods := f.listPods(); pods != "" {
		t.Fatalf("pods remain after a failed start: %s", pods)
	}
}

// TestKubernetesClaudeTeam runs a lead and the teammate that it spawns, each a real Claude Code in its own pod.
func TestKubernetesClaudeTeam(t *testing.T) {
	f := newFixture(t, "team-lead", "worker")
	host := f.useCluster("claude")
	agentEnv := testenv.New(t)
	agentEnv.UseClaude(f.model)
	claudePath, err := filepath.EvalSymlinks(agentEnv.BinDir + "/claude")
	f.RequireNoError(err)
	secretArgs := []string{"create", "secret", "generic", "model"}
	for _, assignment := range agentEnv.Vars {
		if strings.HasPrefix(assignment, "ANTHROPIC_") || strings.HasPrefix(assignment, "CLAUDE_") || strings.Contains(assignment, "_PROXY=") {
			secretArgs = append(secretArgs, "--from-literal="+assignment)
		}
	}
	f.MustRun("kubectl", secretArgs...)
	f.WriteFile(f.Root+"/pod.yaml", fmt.Sprintf(`kind: Pod
spec:
  hostNetwork: true # the mock model is on the loopback of the cluster's network namespace
  containers:
    - {image: %q, envFrom: [{secretRef: {name: model}}], volumeMounts: [{name: claude, mountPath: /bin/claude, readOnly: true}]}
  volumes: [{name: claude, hostPath: {path: %q}}]
`, testImage, claudePath))
	lead, worker := f.agents["team-lead"], f.agents["worker"]
	teamFile := f.writeTeamFile(fmt.Sprintf("lead: {role: team-lead, host: %q, podTemplate: pod.yaml}\n", host))
	f.MustRun("teams", "up", lead.newTrigger(), "-f", teamFile, "--teammate-mode", "headless", "--detach", "--dangerously-skip-permissions")
	lead.waitForRequest()
	f.assertContains(lead.callTeamTool("spawn_teammates", `{"teammates":[{"name":"worker","brief":"Work.","host":"local"}]}`), "local host")
	lead.callTeamTool("spawn_teammates", `{"teammates":[{"name":"worker","role":"worker","brief":"Work."}]}`)
	lead.callTeamTool("create_tasks", fmt.Sprintf(`{"tasks":[{"subject":"Write","description":%q}]}`, worker.newTrigger()))
	lead.endTurn("Waiting.")
	worker.waitForRequest()
	f.assertContains(worker.callTool(newBashCall("teams status && id -u >result.txt")), host)
	worker.finishTask(`{"id":"1","status":"completed","result":"Written."}`, "Done.")
	f.assertContains(f.MustRun("teams", "diff"), "result.txt", "+1000")
	f.MustRun("teams", "down")
	if pods := f.listPods(); pods != "" {
		t.Fatalf("pods remain after down: %s", pods)
	}
}
