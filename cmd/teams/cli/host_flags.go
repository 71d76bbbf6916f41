package cli

import (
	"context"

	"github.com/spf13/pflag"

	"teams/internal/doctor"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/launcher"
	"teams/team"
)

const hostSyntax = "ssh://[USER@]HOST[:PORT], k8s://CONTEXT/NAMESPACE, container or local"

func bindImageFlags(flags *pflag.FlagSet, image, podTemplate *string) {
	flags.StringVar(image, "image", "", "image for a container or k8s host")
	flags.StringVar(podTemplate, "pod-template", "", "Pod manifest `FILE` for a k8s host")
}

func bindHostOptions(flags *pflag.FlagSet, options *launcher.HostOptions) {
	flags.StringArrayVar(&options.Hosts, "host", nil, "`HOST` for teammates: "+hostSyntax+"; repeatable")
	bindImageFlags(flags, &options.Image, &options.PodTemplate)
	flags.StringArrayVar(&options.HostEnv, "host-env", nil, "`NAME` of a variable to add to the env of remote members; repeatable")
}

func bindPlacement(flags *pflag.FlagSet, placement *team.Placement, hostUsage string) {
	flags.StringVar(&placement.Host, "host", "", hostUsage+": "+hostSyntax)
	bindImageFlags(flags, &placement.Image, &placement.PodTemplate)
}

// checkHosts is `teams doctor --host`. An interrupt deletes the pod or container that it has created.
func checkHosts(ctx context.Context, hosts []string, defaults team.Placement) (*doctor.Report, error) {
	if len(hosts) == 0 {
		return nil, errkind.Usage.Errorf("--image and --pod-template need --host")
	}
	ctx, stopSignals := withInterrupt(ctx)
	defer stopSignals()
	return doctor.CheckHosts(ctx, identity.ResolveWithoutTeam(), hosts, defaults)
}
