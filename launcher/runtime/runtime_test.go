package runtime

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/team"
)

func writeTestFile(t *testing.T, directory, name, content string) string {
	t.Helper()
	path := filepath.Join(directory, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPodManifestKeepsTheTemplate(t *testing.T) {
	pod, err := buildPodManifest(Spec{RunID: "run", Member: "Ann_1", Placement: team.Placement{PodTemplate: "../../docs/hosts/pod.yaml"}})
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(pod)
	for _, expected := range []string{
		`"image":"registry.example.com/teams-member:1"`, `"secretRef":{"name":"agent-keys"}`, `"nodeSelector":`, `"memory":"4Gi"`,
		`"restartPolicy":"Never"`, `"automountServiceAccountToken":false`, `"generateName":"teams-run-`,
	} {
		if !strings.Contains(string(encoded), expected) {
			t.Errorf("expected %s in %s (error %v)", expected, encoded, err)
		}
	}
}

func TestInvalidPodTemplateIsAUsageError(t *testing.T) {
	directory := t.TempDir()
	for _, text := range []string{
		"", "[", "- item", "kind: Deployment\nspec: {containers: [{image: x}]}", "spec: {containers: x}", "spec: {containers: [{name: x}]}",
	} {
		path := writeTestFile(t, directory, "pod.yaml", text)
		if _, err := buildPodManifest(Spec{PodTemplate: path}); errkind.KindOf(err) != errkind.Usage || !strings.Contains(err.Error(), path) {
			t.Errorf("the template %q returned %v, expected a usage error that names the file", text, err)
		}
	}
}

func TestSelectExecutableForAnotherPlatform(t *testing.T) {
	directory := t.TempDir()
	build := writeTestFile(t, directory, "teams-freebsd-arm64", "")
	platform := parsePlatform("FreeBSD aarch64")
	for configured, expected := range map[string][2]string{
		"": {"", "teams"}, build: {build, ""}, directory: {build, ""}, "/opt/missing/teams": {"", "/opt/missing/teams"},
	} {
		t.Setenv(executableVar, configured)
		localPath, remoteProgram, err := selectExecutable(platform)
		if actual := [2]string{localPath, remoteProgram}; actual != expected || err != nil {
			t.Errorf("with %s=%q, got %q and %v, expected %q", executableVar, configured, actual, err, expected)
		}
	}
}

func TestScriptsSurviveTheirTransports(t *testing.T) {
	if strings.ContainsAny(bootstrapScript, "'\\!\n") {
		t.Error("bootstrapScript has a character that csh or fish would interpret")
	}
	if strings.Contains(instanceScript, "$(") || strings.Contains(instanceScript, "$$") {
		t.Error("instanceScript has a sequence that Kubernetes would expand")
	}
}
