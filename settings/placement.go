package settings

import (
	"encoding/json/jsontext"
	"fmt"
	"path/filepath"
	"strings"

	"teams/internal/jsonobject"
	"teams/team"
)

// parsePlacement returns the host keys of a member. Whether they are complete depends on the command line.
func (f *TeamFile) parsePlacement(spec memberSpec) (team.Placement, error) {
	placement := team.Placement{Image: strings.TrimSpace(spec.Image), PodTemplate: spec.PodTemplate}
	if spec.PodTemplate != "" && !filepath.IsAbs(spec.PodTemplate) {
		placement.PodTemplate = filepath.Join(filepath.Dir(f.source.path), spec.PodTemplate)
	}
	if isBlank(spec.Host) {
		return placement, nil
	}
	host, err := team.ParseHost(spec.Host)
	placement.Host = host.String()
	return placement, err
}

// describePlacement returns a line for each host key of member that needs trust.
func describePlacement(member team.Member) (lines []string) {
	if member.IsRemote() {
		lines = append(lines, fmt.Sprintf("%s runs on the host %q, which receives the project's code", member.Name, member.Host))
	}
	if member.Image != "" {
		lines = append(lines, fmt.Sprintf("%s runs the image %q", member.Name, member.Image))
	}
	if member.PodTemplate != "" {
		line := fmt.Sprintf("%s runs the pod template %q", member.Name, member.PodTemplate)
		if template, err := readSourceFile(member.PodTemplate); err == nil { // the member's validation reports the error
			line += ", whose SHA-256 is " + template.computeHash()
		}
		lines = append(lines, line)
	}
	return lines
}

// removeCredentialSettings returns Claude Code settings without the keys that can hold a credential, for another host.
// Those of a committed file still apply there, because the clone has that file.
func removeCredentialSettings(document jsontext.Value) jsontext.Value {
	object := jsonobject.Decode[jsonobject.Object](document)
	if object == nil {
		return document
	}
	delete(object, "env")
	delete(object, "apiKeyHelper")
	return jsonobject.Encode(object)
}
