package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/kinds"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/server/routes/flows"
)

func flowListCommand(f *booksFlags) *cobra.Command {
	var pending bool
	cmd := releaseCommand(f, "list", "List the flows, with the version in each environment", -1,
		func(r *remote, _ string, _ [2]int64) (worded, error) { return r.listFlows(pending) },
		func(ctx context.Context, s books.Session, _ string, _ [2]int64) (releaseAnswer, error) {
			return release.List(ctx, s, pending)
		})
	cmd.Flags().BoolVar(&pending, "pending", false, "list only those that wait for a review")
	return cmd
}

func flowVersionsCommand(f *booksFlags) *cobra.Command {
	return releaseCommand(f, "versions FLOW", "Show a flow's versions, reviews and releases", 0,
		func(r *remote, flow string, _ [2]int64) (worded, error) {
			return relay(r, flows.Versions, new(flowNamed(flow)))
		},
		byName(func(ctx context.Context, s books.Session, flow string, _ [2]int64) (releaseAnswer, error) {
			return release.Versions(ctx, s, flow)
		}))
}

var errFileAndTwoVersions = errors.New("a file is compared with one version; to compare two, give the flow's name")

func flowDiffCommand(f *booksFlags) *cobra.Command {
	cmd := releaseCommand(f, "diff FLOW [[OLD] NEW] | FILE [OLD]", "Compare two versions of a flow, or its files with a version", 2, (*remote).diffFlow,
		func(ctx context.Context, s books.Session, flow string, v [2]int64) (releaseAnswer, error) {
			switch _, isFile := spec.NameIn(flow); {
			case !isFile && v[1] == 0:
				return release.Diff(ctx, s, flow, 0, v[0])
			case !isFile:
				return release.Diff(ctx, s, flow, v[0], v[1])
			case v[1] != 0:
				return nil, errFileAndTwoVersions
			}
			loaded, err := spec.Load(flow, kinds.All)
			if err != nil {
				return nil, err
			}
			return release.DiffFiles(ctx, s, loaded, v[0])
		})
	cmd.Example = `  tieout flow diff night        # production against the latest version
  tieout flow diff night 5      # production against version 5
  tieout flow diff night 3 5
  tieout flow diff night.yaml   # production against the files as they are`
	return cmd
}

func flowCopyCommand(f *booksFlags) *cobra.Command {
	var to folderFlag
	var force bool
	cmd := releaseCommand(f, "copy FLOW [VERSION]", "Write a version's files into a folder, to work on (default: production's, or else the latest)", 1,
		func(r *remote, flow string, v [2]int64) (worded, error) {
			return r.copyFlow(flowNamed(flow), v[0], string(to), force)
		},
		byName(func(ctx context.Context, s books.Session, flow string, v [2]int64) (releaseAnswer, error) {
			return release.Copy(ctx, s, flow, v[0], cmp.Or(string(to), flow), force)
		}))
	cmd.Flags().Var(&to, "to", "write into `DIR` (default: a folder with the flow's name)")
	cmd.Flags().BoolVar(&force, "force", false, "replace files that differ")
	return cmd
}
