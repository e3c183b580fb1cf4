//go:build !linux && !darwin

package result

import "errors"

func swap(_, _ string) error { return errors.ErrUnsupported }
