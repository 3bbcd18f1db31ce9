"""`aislewise evaluate titles`: how well keywords read a labelled catalogue."""

from aislewise.cli.evaluate.options import Catalog, Label, Mistakes
from aislewise.cli.evaluate.tables import print_mistakes, print_tags
from aislewise.cli.options import Client, Config
from aislewise.models.evaluation.halves import is_even
from aislewise.models.evaluation.labelled import read_catalog
from aislewise.models.evaluation.wording import judge, judge_titles, tally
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
    """Tag a labelled catalogue's adult items by keywords, with no training."""
    shop = load_settings(config).shop(client)
    keywords = load_keywords(shop.keyword_languages, shop.keyword_files)
    items = read_catalog(path, label)
    titles = judge_titles(items, keywords)
    print_tags(
        "Keywords on adult items. Tagged and recall are shares of those for men or for women.",
        {
            "Titles alone": tally(titles),
            "  even products": tally(one for one in titles if is_even(one.item.product)),
            "  odd products": tally(one for one in titles if not is_even(one.item.product)),
            "With category and description": tally(judge(items, keywords, None)),
        },
    )
    print_mistakes(titles, mistakes)
