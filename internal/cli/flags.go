package cli

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tieout/tieout"
)

func onePlan(cmd *cobra.Command, args []string) error {
	switch len(args) {
	case 0:
		return fmt.Errorf("no plan was given; name one, as in: %s plan.yaml", cmd.CommandPath())
	case 1:
		return nil
	}
	if cmd.Flags().Lookup("out") != nil && !looksLikePlan(args[1]) {
		return fmt.Errorf("%q follows the plan %q; to write the result there, use --out %s", args[1], args[0], args[1])
	}
	return fmt.Errorf("%q follows the plan %q; give one plan at a time", args[1], args[0])
}

func looksLikePlan(arg string) bool {
	arg = strings.ToLower(arg)
	return strings.HasSuffix(arg, ".yaml") || strings.HasSuffix(arg, ".yml")
}

func addPlanFlags(cmd *cobra.Command, args *tieout.Args) {
	cmd.Flags().StringVar(&args.Date, "date", "", "give {date} and :date the value `YYYY-MM-DD`")
	cmd.Flags().Var((*setFlag)(&args.Set), "set", "give {name} and :name a value, as `name=value`; may be repeated")
	cmd.Flags().StringVar(&args.Partition, "partition", "", "the `NAME` of the part of the books to run, such as a province; also {partition} and :partition")
}

func addConnectionsFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "connections", "", "read named connections from `FILE` (default: $TIEOUT_CONNECTIONS, or the user's own)")
}

// setFlag takes a value as it stands, where pflag's own map would split it at commas.
type setFlag map[string]string

func (f *setFlag) Type() string   { return "name=value" }
func (f *setFlag) String() string { return "" }

func (f *setFlag) Set(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok || name == "" {
		return errors.New("write it as name=value")
	}
	if earlier, ok := (*f)[name]; ok && earlier != value {
		return fmt.Errorf("%s is already %q; give it one value", name, earlier)
	}
	if *f == nil {
		*f = setFlag{}
	}
	(*f)[name] = value
	return nil
}

// folderFlag refuses "", which is what a script's unset variable gives.
type folderFlag string

func (f *folderFlag) Type() string   { return "folder" }
func (f *folderFlag) String() string { return string(*f) }

func (f *folderFlag) Set(text string) error {
	if text == "" {
		return errors.New("name a folder, or leave the flag out")
	}
	*f = folderFlag(text)
	return nil
}

type workersFlag int

func (f *workersFlag) Type() string   { return "count" }
func (f *workersFlag) String() string { return strconv.Itoa(int(*f)) }

func (f *workersFlag) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("give a whole number from 1 up, or leave the flag out to use every core")
	}
	*f = workersFlag(n)
	return nil
}

// sizeFlag is a number of bytes. As with containers and the JVM, a unit of one
// letter is binary: 2g is 2GiB.
type sizeFlag int64

func (f *sizeFlag) Type() string   { return "size" }
func (f *sizeFlag) String() string { return strconv.FormatInt(int64(*f), 10) }

func (f *sizeFlag) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(text, "0123456789. ")
	if len(unit) == 1 && unit != "b" {
		text += "ib"
	}
	bytes, err := humanize.ParseBytes(text)
	switch {
	// ParseBytes skips commas, and would read 1,5GB as 15GB.
	case err != nil || strings.Contains(text, ",") || bytes == 0 || bytes > math.MaxInt64:
		return errors.New("give a size above zero, such as 512MiB or 1.5GB")
	case unit == "" && bytes < 1<<20:
		return fmt.Errorf("without a unit this is only %d bytes; add one, as in 512MiB or 2GB", bytes)
	}
	*f = sizeFlag(bytes)
	return nil
}

// sealFlag refuses "" too, with which a script would check nothing.
type sealFlag string

func (f *sealFlag) Type() string   { return "seal" }
func (f *sealFlag) String() string { return string(*f) }

func (f *sealFlag) Set(text string) error {
	text = strings.TrimSpace(text)
	if seal, err := hex.DecodeString(text); err != nil || len(seal) != 32 {
		return errors.New("give the 64 digits and letters of the seal that the run printed")
	}
	*f = sealFlag(text)
	return nil
}
