"""`aislewise evaluate words`: how well learned words tag half of a labelled catalogue."""

from aislewise.cli.evaluate.options import Catalog, Label, Mistakes
from aislewise.cli.evaluate.tables import print_mistakes, print_tags
from aislewise.cli.options import Client, Config
from aislewise.models.evaluation.halves import is_even
from aislewise.models.evaluation.labelled import read_catalog
from aislewise.models.evaluation.wording import Verdict, judge, learn_from_even, tally
from aislewise.models.keywords.reader import load_keywords
from aislewise.schemas.settings import load_settings
from aislewise.schemas.tags import DEFAULT_CLIENT


def command(
    path: Catalog,
    label: Label = None,
    mistakes: Mistakes = 0,
    client: Client = DEFAULT_CLIENT,
    config: Config = None,
) -> None:
    """Learn words from a labelled catalogue's even products, and tag its odd ones."""
    shop = load_settings(config).shop(client)
    keywords = load_keywords(shop.keyword_languages, shop.keyword_files)
    items = read_catalog(path, label)
    model = learn_from_even(items, keywords)
    odd = [item for item in items if not is_even(item.product)]
    if model.words is None:
        print(f"No reliable words could be learned from {len(items) - len(odd):,} labelled items.")
    learned = [
        Verdict(item, model.read_item("", item.title, item.description, item.category).learned)
        for item in odd
    ]
    served = judge(odd, keywords, model)
    print_tags(
        "The odd products' adult items. Tagged and recall are shares of those for men or women.",
        {
            "Learned words": tally(learned),
            "  one item a product": tally({one.item.product: one for one in learned}.values()),
            "Keywords": tally(judge(odd, keywords, None)),
            "Both, as the pipeline tags": tally(served),
        },
    )
    print_mistakes(served, mistakes)
