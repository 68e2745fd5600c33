package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"

	"forge/pkg/model"
)

var errTooManyPorts = fmt.Errorf("it has over %d ports", maxPorts)

// fill makes a service of its definition, but for what depends on the other services.
func (r *reader) fill(e *entry) (err error) {
	s, d := &e.service, e.definition
	if d.Image == "" && e.isBuilt() {
		return errBuilt
	}
	for _, key := range slices.Sorted(maps.Keys(d.Others)) {
		r.leaveOut("%.80s", key)
	}
	if d.Image == "" {
		return errors.New("it has no image")
	}
	if _, err := reference.ParseNormalizedNamed(d.Image); err != nil {
		return fmt.Errorf("%.200q is not an image's name", d.Image)
	}
	s.Image, s.Entrypoint, s.Command, s.Dir = d.Image, d.Entrypoint, d.Command, d.WorkingDir
	s.Aliases = []string{d.ContainerName, d.Hostname}
	for _, network := range d.Networks {
		s.Aliases = append(s.Aliases, network.Aliases...)
	}
	if s.Env, err = r.environment(d); err != nil {
		return err
	}
	if s.Health, err = healthCheck(d.HealthCheck); err != nil {
		return err
	}
	if s.Ports, err = r.ports(d); err != nil {
		return err
	}
	if err := r.mounts(e); err != nil {
		return err
	}
	if len(fmt.Sprint(*s)) > maxServiceSize {
		return fmt.Errorf("its command, variables and inline files come to over %d KiB", maxServiceSize>>10)
	}
	return nil
}

// healthCheck is nil for the image's own.
func healthCheck(config *types.HealthCheckConfig) (check *model.HealthCheck, err error) {
	if config == nil || len(config.Test) == 0 && !config.Disable {
		return check, nil
	}
	if config.Disable || config.Test[0] == "NONE" {
		return &model.HealthCheck{}, nil
	}
	check = &model.HealthCheck{Command: config.Test[1:], Seconds: healthSeconds(config)}
	if len(check.Command) == 0 || config.Test[0] != "CMD" && config.Test[0] != "CMD-SHELL" {
		return nil, errors.New("its health check's test is not CMD or CMD-SHELL with a command, or NONE")
	}
	if config.Test[0] == "CMD-SHELL" {
		check.Command = []string{"/bin/sh", "-c", strings.Join(check.Command, " ")}
	}
	return check, nil
}

// healthSeconds is the longest that Docker would wait before it calls a container unhealthy.
func healthSeconds(config *types.HealthCheckConfig) int64 {
	const usualPeriod, usualRetries = 30, 3
	seconds := func(given *types.Duration, usual float64) float64 {
		if given == nil || *given <= 0 {
			return usual
		}
		return time.Duration(*given).Seconds()
	}
	retries := float64(usualRetries)
	if config.Retries != nil && *config.Retries > 0 {
		retries = float64(*config.Retries)
	}
	total := seconds(config.StartPeriod, 0) + retries*(seconds(config.Interval, usualPeriod)+seconds(config.Timeout, usualPeriod))
	return int64(math.Ceil(min(total, maxHealthWait.Seconds())))
}

func (r *reader) ports(d definition) (ports []model.ServicePort, err error) {
	all := d.Ports
	for _, text := range d.Expose {
		exposed, err := types.ParsePortConfig(text)
		if err != nil {
			return nil, fmt.Errorf("expose: %w", err)
		}
		all = append(all, exposed...)
	}
	if len(all) > maxPorts {
		return nil, errTooManyPorts
	}
	for _, config := range all {
		if config.Protocol != "" && !strings.EqualFold(config.Protocol, "tcp") {
			r.leaveOut("port %d/%.10s", config.Target, config.Protocol)
			continue
		}
		// Of a range, the engine would take the first that is free.
		first, _, _ := strings.Cut(cmp.Or(config.Published, "0"), "-")
		published, err := strconv.ParseUint(first, 10, 16)
		if err != nil || config.Target == 0 || config.Target > math.MaxUint16 {
			return nil, fmt.Errorf("%.20s:%d is not a pair of ports from 1 to 65535", first, config.Target)
		}
		port := model.ServicePort{Target: uint16(config.Target), Published: uint16(published)}
		covers := func(other model.ServicePort) bool {
			return other == port || other.Target == port.Target && port.Published == 0
		}
		if !slices.ContainsFunc(ports, covers) {
			ports = append(ports, port)
		}
	}
	return ports, nil
}

// inContainer makes a mount's target absolute.
func inContainer(folder, target string) string {
	if path.IsAbs(target) {
		return path.Clean(target)
	}
	return path.Join(folder, target)
}
