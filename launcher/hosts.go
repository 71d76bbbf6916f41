package launcher

import (
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/team"
)

// HostOptions selects the hosts of the teammates that have none of their own.
type HostOptions struct {
	Hosts []string
	// Image and PodTemplate are the defaults of members in containers and pods.
	Image, PodTemplate string
	// HostEnv names the variables of this process that are added to the env of every remote member.
	HostEnv []string
}

// applyHostOptions stores the options in roster, whose template must be set.
func (o HostOptions) applyHostOptions(roster *team.Roster) (err error) {
	roster.Template.Image = o.Image
	if o.PodTemplate != "" {
		roster.Template.PodTemplate, err = filepath.Abs(o.PodTemplate)
		if err != nil {
			return err
		}
	}
	for _, text := range o.Hosts {
		if strings.TrimSpace(text) == "" {
			return errkind.Usage.Errorf("--host is empty")
		}
		host, err := team.ParseHost(text)
		if err != nil {
			return err
		}
		if !slices.Contains(roster.Hosts, host.String()) {
			roster.Hosts = append(roster.Hosts, host.String())
		}
	}
	roster.HostEnv = o.HostEnv
	for _, name := range o.HostEnv {
		if name == "" || strings.Contains(name, "=") {
			return errkind.Usage.Errorf("--host-env takes only the name of a variable, so that no value appears in a command line")
		}
	}
	return nil
}

// validateHostOptions refuses a host that no later teammate could use, and an option that applies to no host.
func (o HostOptions) validateHostOptions(roster *team.Roster) error {
	var usesImage, usesPodTemplate bool
	placements := make([]team.Placement, 0, len(roster.Members)+len(roster.Hosts))
	for _, member := range roster.Members {
		placements = append(placements, member.Placement)
	}
	for _, host := range roster.Hosts {
		if slices.ContainsFunc(placements, func(placement team.Placement) bool { return placement.Host == host }) {
			continue
		}
		placement, err := team.Placement{Host: host}.Resolve(roster.Template.Placement)
		if err != nil {
			return err
		}
		placements = append(placements, placement)
	}
	for _, placement := range placements {
		usesImage = usesImage || placement.Image != ""
		usesPodTemplate = usesPodTemplate || placement.PodTemplate != ""
	}
	switch {
	case o.Image != "" && !usesImage:
		return errkind.Usage.Errorf("--image needs --host container or --host k8s://CONTEXT/NAMESPACE")
	case o.PodTemplate != "" && !usesPodTemplate:
		return errkind.Usage.Errorf("--pod-template needs --host k8s://CONTEXT/NAMESPACE")
	}
	return nil
}
