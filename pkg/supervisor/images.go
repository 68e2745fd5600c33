package supervisor

import (
	"context"

	"forge/pkg/model"
	"forge/pkg/sandbox/image"
)

// images builds images on the engine, and puts those that containers run where the provider finds them.
type images struct {
	*image.Builder
	// publish has nothing to do when the engine is the provider.
	publish func(ctx context.Context, name string, report image.Reporter) error
}

// Sandbox publishes only the last image. Those that it is made from may hold a mirror's password.
func (i images) Sandbox(
	ctx context.Context, options model.ImageOptions, install model.AgentInstall, choice model.Toolchain, report image.Reporter,
) ([]string, error) {
	layers, err := i.Builder.Sandbox(ctx, options, install, choice, report)
	if err != nil {
		return nil, err
	}
	return layers, i.publish(ctx, layers[len(layers)-1], report)
}

func (i images) Service(ctx context.Context, options model.ImageOptions, s model.Service, report image.Reporter) (image.Service, error) {
	built, err := i.Builder.Service(ctx, options, s, report)
	if err != nil {
		return built, err
	}
	return built, i.publish(ctx, built.Container.Image, report)
}
