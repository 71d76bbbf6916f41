package settings

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// scalarSettings resolves single-valued settings with viper, whose precedence is
// override > flag > variable > configuration file > default. Viper does not report
// the source of a value, so each method records it, and must be called in ascending
// order of precedence.
type scalarSettings struct {
	viper   *viper.Viper
	sources map[string]string // by key
}

// resolveScalars combines the defaults, layers, the environment and modeFlag. A blank value sets nothing.
func resolveScalars(layers []*layer, modeFlag string) (*scalarSettings, error) {
	// With another delimiter, viper keeps a key such as permissions.defaultMode flat.
	scalars := &scalarSettings{viper: viper.NewWithOptions(viper.KeyDelimiter("::")), sources: map[string]string{}}
	scalars.setDefault(modeKey, "in-process")
	scalars.setDefault(enabledKey, "1")
	for _, layer := range layers {
		if err := scalars.mergeLayer(layer); err != nil {
			return nil, err
		}
	}
	err := errors.Join(
		scalars.bindVariable(enabledKey, enabledVariable, "the shell's environment"),
		scalars.bindVariable(modeKey, modeVariable, "the variable "+modeVariable),
		scalars.bindFlag(modeKey, "teammate-mode", modeFlag),
	)
	if err != nil {
		return nil, fmt.Errorf("binding flags and variables to settings: %w", err)
	}
	scalars.enforceManagedValue(enabledKey, layers)
	return scalars, nil
}

func (s *scalarSettings) setDefault(key, value string) {
	s.viper.SetDefault(key, value)
	s.sources[key] = "default"
}

func (s *scalarSettings) mergeLayer(layer *layer) error {
	config := map[string]any{}
	for _, setting := range layer.listScalars() {
		config[setting.Key] = setting.Value
		s.sources[setting.Key] = setting.Source
	}
	if err := s.viper.MergeConfigMap(config); err != nil {
		return layer.errorf(0, "%w", err)
	}
	return nil
}

func (s *scalarSettings) bindVariable(key, variableName, source string) error {
	if isBlank(os.Getenv(variableName)) {
		return nil
	}
	s.sources[key] = source
	return s.viper.BindEnv(key, variableName)
}

func (s *scalarSettings) bindFlag(key, flagName, value string) error {
	if isBlank(value) {
		return nil
	}
	flags := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	flags.String(flagName, "", "")
	if err := flags.Set(flagName, value); err != nil {
		return err
	}
	s.sources[key] = "--" + flagName
	return s.viper.BindPFlag(key, flags.Lookup(flagName))
}

// enforceManagedValue makes the managed settings' value of key, if any, override the environment.
func (s *scalarSettings) enforceManagedValue(key string, layers []*layer) {
	for _, layer := range layers {
		if layer.scope != managedScope {
			continue
		}
		for _, setting := range layer.listScalars() {
			if setting.Key == key {
				s.viper.Set(key, setting.Value)
				s.sources[key] = setting.Source
			}
		}
	}
}

// getValue returns the effective setting for key. Its Value is empty if key is unset.
func (s *scalarSettings) getValue(key string) Value {
	return Value{Key: key, Value: s.viper.GetString(key), Source: s.sources[key]}
}
