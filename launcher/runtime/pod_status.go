package runtime

import (
	"cmp"
	"fmt"
	"slices"
)

// podStatus is the part of `kubectl get pod -o json` that is read here.
type podStatus struct {
	Metadata struct {
		Name              string `json:"name"`
		DeletionTimestamp string `json:"deletionTimestamp"`
	} `json:"metadata"`
	Status struct {
		Phase string `json:"phase"`
		podReason
		Conditions     []podReason       `json:"conditions"`
		Containers     []containerStatus `json:"containerStatuses"`
		InitContainers []containerStatus `json:"initContainerStatuses"`
	} `json:"status"`
}

type podReason struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (r podReason) describe() string { return formatErrorText(r.Reason + ": " + r.Message) }

type containerStatus struct {
	Name  string `json:"name"`
	State struct {
		Running    *struct{} `json:"running"`
		Waiting    podReason `json:"waiting"`
		Terminated struct {
			podReason
			ExitCode int `json:"exitCode"`
		} `json:"terminated"`
	} `json:"state"`
}

// isRunning reports whether the pod's container named containerName runs, and the pod is not being deleted.
func (p podStatus) isRunning(containerName string) bool {
	return p.Metadata.DeletionTimestamp == "" && slices.ContainsFunc(p.Status.Containers, func(container containerStatus) bool {
		return container.Name == containerName && container.State.Running != nil
	})
}

// findSchedulingFailure returns why no node can run the pod, or "".
func (p podStatus) findSchedulingFailure() string {
	for _, condition := range p.Status.Conditions {
		if condition.Reason == "Unschedulable" {
			return formatErrorText(condition.Message)
		}
	}
	return ""
}

// findStartFailure returns an error if the pod will not start.
func (p podStatus) findStartFailure() error {
	for _, container := range slices.Concat(p.Status.InitContainers, p.Status.Containers) {
		switch state := container.State; state.Waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			return fmt.Errorf("its pod cannot get the image (%s); check the image's name and the pull secret", state.Waiting.describe())
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return fmt.Errorf("its pod cannot start (%s); correct the pod template", state.Waiting.describe())
		default:
			if state.Terminated.ExitCode != 0 {
				return fmt.Errorf("the container %s exited with code %d (%s); check that its image has sh and mkfifo",
					container.Name, state.Terminated.ExitCode, state.Terminated.describe())
			}
		}
	}
	if p.Metadata.DeletionTimestamp != "" || p.Status.Phase == "Failed" || p.Status.Phase == "Succeeded" {
		return fmt.Errorf("its pod ended while it was starting (%s)", cmp.Or(formatErrorText(p.Status.Message), p.Status.Phase))
	}
	return nil
}
