package team

import (
	"slices"
	"testing"

	"teams/internal/errkind"
)

func TestParseHost(t *testing.T) {
	for text, expected := range map[string]string{
		"": "local", " Container ": "container", "SSH://me@build1:2222/": "ssh://me@build1:2222", "ssh://[::1]": "ssh://[::1]",
		"k8s://prod": "k8s://prod/", "k8s:///agents": "k8s:///agents", "k8s://arn:aws:eks:cluster/x/ns": "k8s://arn:aws:eks:cluster/x/ns",
	} {
		if host, err := ParseHost(text); err != nil || host.String() != expected {
			t.Errorf("ParseHost(%q) returned %q and %v, expected %q", text, host, err, expected)
		}
	}
	for _, text := range []string{
		"build1", "ssh://", "ssh://-oProxyCommand=x", "ssh://-l@host", "ssh://a b", "ssh://a;b", "ssh://a:0", "ssh://a:99999", "ssh://a/dir",
		"ssh://me:password@a", "ssh://%24(id)@a", "k8s://prod/Not_A_Namespace", "docker://x", "container://x",
	} {
		if _, err := ParseHost(text); errkind.KindOf(err) != errkind.Usage {
			t.Errorf("ParseHost(%q) returned %v, expected a usage error", text, err)
		}
	}
}

func TestIncompletePlacementIsRefused(t *testing.T) {
	for _, placement := range []Placement{
		{Host: "container"}, {Host: "k8s://a/b"}, {Image: "x"}, {Host: "ssh://a", Image: "x"},
		{Host: "container", Image: "x", PodTemplate: "/pod.yaml"}, {Host: "container", Image: "--privileged"},
	} {
		if _, err := placement.Resolve(Placement{}); errkind.KindOf(err) != errkind.Usage {
			t.Errorf("%+v returned %v, expected a usage error", placement, err)
		}
	}
}

func newHostRoster(t *testing.T, hosts []string, members ...Member) *Roster {
	t.Helper()
	roster := &Roster{Project: t.TempDir(), Lead: "boss", Hosts: hosts, SpawnLimit: MaxMembers}
	roster.Project = FindProjectRoot(roster.Project)
	for _, member := range append([]Member{{Name: "boss"}}, members...) {
		if err := roster.AddMember(member); err != nil {
			t.Fatal(err)
		}
	}
	return roster
}

func TestTeammatesGoToTheHostWithTheFewestMembers(t *testing.T) {
	roster := newHostRoster(t, []string{"ssh://a", "ssh://b"},
		Member{Name: "pinned", Host: "SSH://a"}, Member{Name: "m1"}, Member{Name: "m2"}, Member{Name: "m3"}, Member{Name: "own", Host: "local"})
	var actual []string
	for _, member := range roster.Members {
		actual = append(actual, member.Host)
		if member.Worktree != member.IsRemote() {
			t.Errorf("%s on %q has Worktree %v", member.Name, member.Host, member.Worktree)
		}
	}
	if expected := []string{"", "ssh://a", "ssh://b", "ssh://a", "ssh://b", ""}; !slices.Equal(actual, expected) {
		t.Errorf("got the hosts %q, expected %q", actual, expected)
	}
}

func TestAgentsSpawnOnlyOntoTheUsersHosts(t *testing.T) {
	isolated := Placement{Host: "container", Image: "image"}
	for _, test := range []struct {
		hosts               []string
		actor               string
		requested, expected Placement
		isDenied            bool
	}{
		{actor: "boss"},
		{actor: "boss", requested: Placement{Host: "container"}, expected: isolated},
		{actor: "boss", requested: Placement{Host: "ssh://other"}, isDenied: true},
		{actor: "boss", requested: Placement{Host: "container", Image: "other"}, isDenied: true},
		{actor: "boss", hosts: []string{"ssh://a"}, expected: Placement{Host: "ssh://a"}},
		{actor: "boss", hosts: []string{"ssh://a"}, requested: Placement{Host: "local"}, isDenied: true},
		{actor: "boxed", expected: isolated},
		{actor: "boxed", hosts: []string{"local"}, expected: isolated},
		{actor: "boxed", hosts: []string{"local"}, requested: Placement{Host: "local"}, isDenied: true},
		{actor: User, requested: Placement{Host: "ssh://other"}, expected: Placement{Host: "ssh://other"}},
	} {
		roster := newHostRoster(t, test.hosts, Member{Name: "boxed", MaySpawn: true, Placement: isolated})
		acceptMember := func(*Roster, *Member) error { return nil }
		spawned, err := roster.Spawn(test.actor, []Member{{Name: "new", Placement: test.requested}}, Statuses{}, acceptMember)
		isDenied := errkind.KindOf(err) == errkind.Denied
		if isDenied != test.isDenied || !isDenied && (err != nil || spawned[0].Placement != test.expected) {
			t.Errorf("%+v: got %+v and %v", test, spawned, err)
		}
	}
}
