package team

import (
	"maps"
	"regexp"
	"slices"

	"teams/internal/errkind"
)

// ExpandEnv returns m.Env with each ${NAME} replaced by lookup(NAME), and each $${NAME} by a literal ${NAME}.
// The result can contain secrets, so it must not be stored. A variable that is not set expands to "", and
// is reported in a usage error.
func (m *Member) ExpandEnv(lookup func(name string) (string, bool)) (map[string]string, error) {
	if len(m.Env) == 0 {
		return m.Env, nil
	}
	var err error
	expanded := make(map[string]string, len(m.Env))
	referencePattern := regexp.MustCompile(`\$?\$\{[A-Za-z_]\w*\}`)
	for _, key := range slices.Sorted(maps.Keys(m.Env)) {
		expanded[key] = referencePattern.ReplaceAllStringFunc(m.Env[key], func(reference string) string {
			if reference[1] == '$' {
				return reference[1:]
			}
			name := reference[2 : len(reference)-1]
			value, isSet := lookup(name)
			if !isSet && err == nil {
				err = errkind.Usage.Errorf("its env sets %.80q from the variable %.80q, which is not set; export it, or write $%.80s for literal text",
					key, name, reference)
			}
			return value
		})
	}
	return expanded, err
}
