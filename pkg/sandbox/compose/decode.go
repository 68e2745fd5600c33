package compose

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/go-viper/mapstructure/v2"
)

// definition is a service's takenKeys.
type definition struct {
	Image         string
	Entrypoint    types.ShellCommand
	Command       types.ShellCommand
	WorkingDir    string `yaml:"working_dir"`
	Environment   types.MappingWithEquals
	EnvFiles      []struct{ Path, Format string } `yaml:"env_file"`
	HealthCheck   *types.HealthCheckConfig
	DependsOn     map[string]dependency `yaml:"depends_on"`
	Links         []string
	Ports         []types.ServicePortConfig
	Expose        []string
	Networks      map[string]struct{ Aliases []string }
	ContainerName string `yaml:"container_name"`
	Hostname      string
	Volumes       []struct{ Type, Source, Target string }
	Tmpfs         types.StringList
	Configs       []fileReference
	Secrets       []fileReference
	Profiles      []string
	Others        map[string]string `yaml:"x-others"`
}

type dependency struct {
	Condition string
	Required  bool
}

type fileReference struct{ Source, Target string }

// declaration is a volume, a config or a secret at the top of a file.
type declaration struct {
	File, Environment string
	Content           *string
	isExternal        bool
}

// decode lets compose-go's types read their own short forms.
func decode[T any](source mapping, into *T) (err error) {
	defer refusePanic(&err)
	hook := func(from, to reflect.Value) (any, error) {
		target := reflect.New(to.Type())
		if own, decodesItself := target.Interface().(interface{ DecodeMapstructure(value any) error }); decodesItself {
			err := own.DecodeMapstructure(from.Interface())
			return target.Elem().Interface(), err
		}
		return from.Interface(), nil
	}
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{Result: into, TagName: "yaml", WeaklyTypedInput: true, DecodeHook: hook})
	if err != nil {
		return err
	}
	err = decoder.Decode(source)
	if field, isField := errors.AsType[*mapstructure.DecodeError](err); isField {
		return field
	}
	return err
}

// refusePanic is deferred around compose-go, which asserts the types that its schema would have checked.
func refusePanic(err *error) {
	if reason := recover(); reason != nil {
		*err = fmt.Errorf("a value has the wrong form (%v)", reason)
	}
}
