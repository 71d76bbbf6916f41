package team

import (
	"cmp"
	"slices"
	"strings"

	"teams/internal/errkind"
)

// Placement is where a member runs. The zero value is the launching machine.
type Placement struct {
	Host  string `json:"host,omitzero"` // see ParseHost
	Image string `json:"image,omitzero"`
	// PodTemplate is the absolute path of a Pod manifest.
	PodTemplate string `json:"podTemplate,omitzero"`
}

// IsRemote reports whether the member runs over ssh, in a pod or in a container. The host must be canonical.
func (p Placement) IsRemote() bool { return p.Host != "" && p.Host != string(LocalHost) }

// Resolve returns p with a canonical host, and with the image and pod template of defaults
// where the host needs them. It fails if a field is missing, or does not apply to the host.
func (p Placement) Resolve(defaults Placement) (Placement, error) {
	host, err := ParseHost(p.Host)
	if err != nil {
		return p, err
	}
	p.Host = host.String()
	usesImage := host.Kind == ContainerHost || host.Kind == KubernetesHost
	if host.Kind == KubernetesHost && p.PodTemplate == "" {
		p.PodTemplate = defaults.PodTemplate
	}
	if usesImage && p.Image == "" {
		p.Image = defaults.Image
	}
	switch {
	case p.PodTemplate != "" && host.Kind != KubernetesHost:
		return p, errkind.Usage.Errorf("podTemplate applies only to a k8s:// host, not to %s", p.Host)
	case p.Image != "" && !usesImage:
		return p, errkind.Usage.Errorf("an image applies only to a container or k8s:// host, not to %s", p.Host)
	case usesImage && p.Image == "" && p.PodTemplate == "":
		return p, errkind.Usage.Errorf("the host %s needs an image; add --image IMAGE, or the member's image key", p.Host)
	case strings.HasPrefix(p.Image, "-") || len(p.Image) > maxHostBytes || strings.ContainsAny(p.Image, " \t\r\n"):
		return p, errkind.Usage.Errorf("%.80q is not the name of an image", p.Image)
	}
	return p, nil
}

// placeMember resolves the placement of a new member. A teammate with no host gets the one of r.Hosts with the fewest members.
func (r *Roster) placeMember(member *Member) error {
	if member.Host == "" && member.Name != r.Lead {
		member.Host = r.selectLeastLoadedHost(r.Hosts)
	}
	placement, err := member.Resolve(r.Template.Placement)
	if err != nil {
		return errkind.Usage.Errorf("member %s: %w", member.Name, err)
	}
	if !placement.IsRemote() {
		member.Placement = Placement{}
		return nil
	}
	member.Placement = placement
	member.Worktree = true // its clone
	return nil
}

// selectLeastLoadedHost returns the first of hosts with the fewest members, or "" if hosts is empty.
func (r *Roster) selectLeastLoadedHost(hosts []string) string {
	if len(hosts) == 0 {
		return ""
	}
	memberCounts := map[string]int{}
	for _, member := range r.Members {
		if !member.StopRequested {
			memberCounts[cmp.Or(member.Host, string(LocalHost))]++
		}
	}
	return slices.MinFunc(hosts, func(first, second string) int { return memberCounts[first] - memberCounts[second] })
}

// authorizePlacement returns the placement of a member that the agent actor spawns. Its host
// must be one that the user gave, and has the image and pod template that the user gave with it.
func (r *Roster) authorizePlacement(actor string, requested Placement) (Placement, error) {
	spawner := r.FindMember(actor)
	if actor == User || spawner == nil {
		return requested, nil
	}
	if requested.Image != "" || requested.PodTemplate != "" {
		return Placement{}, errkind.Denied.Errorf("only the user can give a member an image or a pod template")
	}
	candidates := slices.DeleteFunc(slices.Clone(r.Hosts), func(host string) bool { return spawner.IsRemote() && host == string(LocalHost) })
	host, err := ParseHost(cmp.Or(requested.Host, r.selectLeastLoadedHost(candidates), spawner.Host))
	if err != nil {
		return Placement{}, err
	}
	placement := Placement{Host: host.String()}
	userMemberIndex := slices.IndexFunc(r.Members, func(member Member) bool { return member.Host == placement.Host })
	switch {
	case !placement.IsRemote():
		return placement, r.checkLocalStart(actor)
	case placement.Host == spawner.Host:
		return spawner.Placement, nil
	case slices.Contains(r.Hosts, placement.Host):
		return placement, nil
	case userMemberIndex >= 0:
		return r.Members[userMemberIndex].Placement, nil
	}
	return Placement{}, errkind.Denied.Errorf("the user has not given the team the host %s; omit the host, or ask the user", placement.Host)
}

// checkLocalStart returns a Denied error if actor may not start a member on the launching machine.
func (r *Roster) checkLocalStart(actor string) error {
	spawner := r.FindMember(actor)
	switch {
	case spawner == nil:
	case spawner.IsRemote():
		return errkind.Denied.Errorf("%s runs on %s, and cannot start a member on the local host; ask the user", actor, spawner.Host)
	case len(r.Hosts) > 0 && !slices.Contains(r.Hosts, string(LocalHost)):
		return errkind.Denied.Errorf("the user has not given the team the host local; omit the host, or ask the user")
	}
	return nil
}

// IsRemote reports whether name is a member on another host.
func (r *Roster) IsRemote(name string) bool {
	member := r.FindMember(name)
	return member != nil && member.IsRemote()
}
