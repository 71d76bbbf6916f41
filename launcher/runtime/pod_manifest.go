package runtime

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v4"

	"teams/internal/errkind"
	"teams/team"
)

const (
	runLabel      = "teams/run"
	instanceLabel = "teams/instance"
	podVolumeName = "teams-remote"
)

// podManifest has the fields of a Pod that are set here. Each Other keeps the remaining fields of a template.
type podManifest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		GenerateName string            `json:"generateName"`
		Labels       map[string]string `json:"labels"`
		Annotations  map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Containers    []containerManifest `json:"containers"`
		Volumes       []jsontext.Value    `json:"volumes"`
		RestartPolicy string              `json:"restartPolicy"`
		// AutomountToken is false unless the template sets it.
		AutomountToken bool           `json:"automountServiceAccountToken"`
		Other          jsontext.Value `json:",embed"`
	} `json:"spec"`
}

type containerManifest struct {
	Name         string           `json:"name"`
	Image        string           `json:"image"`
	Command      []string         `json:"command,omitempty"`
	Args         []string         `json:"args,omitempty"`
	Env          []jsontext.Value `json:"env,omitempty"`
	VolumeMounts []jsontext.Value `json:"volumeMounts,omitempty"`
	// TerminationMessagePolicy makes the output of a failed start part of the pod's status.
	TerminationMessagePolicy string         `json:"terminationMessagePolicy,omitzero"`
	Other                    jsontext.Value `json:",embed"`
}

// buildPodManifest returns the pod of spec's member. It contains none of the member's environment.
func buildPodManifest(spec Spec) (podManifest, error) {
	var pod podManifest
	pod.Spec.Containers = []containerManifest{{}}
	if spec.PodTemplate != "" {
		if err := readPodTemplate(spec.PodTemplate, &pod); err != nil {
			return pod, errkind.Usage.Errorf("the pod template %s: %w", spec.PodTemplate, err)
		}
	}
	pod.APIVersion = "v1"
	pod.Kind = "Pod"
	pod.Metadata.GenerateName = spec.formatInstanceName() + "-"
	pod.Metadata.Labels = addEntry(addEntry(pod.Metadata.Labels, runLabel, spec.RunID), instanceLabel, spec.formatInstanceName())
	pod.Metadata.Annotations = addEntry(pod.Metadata.Annotations, "teams/member", spec.Member)
	pod.Spec.RestartPolicy = "Never"
	pod.Spec.Volumes = append(pod.Spec.Volumes, jsontext.Value(`{"name":"`+podVolumeName+`","emptyDir":{}}`))
	container := &pod.Spec.Containers[0]
	container.Name = cmp.Or(container.Name, "member")
	container.Image = cmp.Or(spec.Image, container.Image)
	container.Command = []string{"sh", "-c", instanceScript}
	container.Args = nil
	container.TerminationMessagePolicy = "FallbackToLogsOnError"
	container.Env = append(container.Env, jsontext.Value(`{"name":"`+RootDirVar+`","value":"`+instanceRootDir+`"}`))
	container.VolumeMounts = append(container.VolumeMounts, jsontext.Value(`{"name":"`+podVolumeName+`","mountPath":"`+instanceRootDir+`"}`))
	if container.Image == "" {
		return pod, errkind.Usage.Errorf("the first container of %s has no image; add one, or give --image", spec.PodTemplate)
	}
	return pod, nil
}

func addEntry(entries map[string]string, key, value string) map[string]string {
	if entries == nil {
		entries = map[string]string{}
	}
	entries[key] = value
	return entries
}

func readPodTemplate(path string, pod *podManifest) error {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > team.MaxFileBytes) {
		return fmt.Errorf("it is not a regular file of at most %d MB", team.MaxFileBytes>>20)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	var document any // converted to JSON, which can keep unknown fields
	if err := yaml.Load(text, &document); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	encoded, err := json.Marshal(document)
	if err != nil {
		return err
	}
	pod.Spec.Containers = nil
	err = json.Unmarshal(encoded, pod)
	if semanticErr, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("the value at %q has the wrong type for a Pod manifest", cmp.Or(semanticErr.JSONPointer, "/"))
	}
	if err == nil && (pod.Kind != "" && pod.Kind != "Pod" || len(pod.Spec.Containers) == 0) {
		return errors.New("expected a manifest with kind: Pod and at least one item in spec.containers")
	}
	return err
}
