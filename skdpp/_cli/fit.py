"""``skdpp fit``: from a file of orders to a model file."""

from argparse import Namespace

from skdpp import BasketRecommender
from skdpp._cli.inputs import read_model, read_orders
from skdpp._cli.output import check_output
from skdpp._cli.terminal import inert, progress


def run(options: Namespace) -> None:
    output = options.output or options.update
    if not output:
        raise ValueError("Pass -o MODEL for a new model, or --update MODEL.")
    check_output(output, [options.file])
    chosen = {"missing": options.missing, "min_frequency": options.min_frequency}
    settings = {name: value for name, value in chosen.items() if value}
    if options.update and settings:
        raise ValueError("An update keeps the model's --missing and --min-frequency.")

    with progress("Reading", 3, "steps") as bar:
        if options.update:
            model = read_model(options.update)
        else:
            model = BasketRecommender(random_state=0, **settings)
        orders = read_orders(options)
        bar.update()
        bar.set_description("Fitting")
        own_jobs = model.n_jobs  # --jobs is for this run, not for whoever loads it.
        model.set_params(n_jobs=options.jobs)
        (model.partial_fit if options.update else model.fit)(orders)
        bar.update()
        bar.set_description("Saving")
        model.set_params(n_jobs=own_jobs).save(output)
    print(
        f"Read {len(orders):,} orders, and wrote a model of {len(model.items_):,} "
        f"items to {inert(output)}."
    )
