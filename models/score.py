"""The gender score of an item, from the men and women who bought it.

    S = (A·M − F) / (A·M + F + P)

M and F count its male and female buyers. The balance factor A, female users over male users in
the whole shop, gives both the same total weight, and the pseudo-count P keeps an item with few
buyers near 0. From Doi, Wang and Dhandhania, "Female, Male, or Neutral? Filtering Based on Gender".
"""


def score(male: int, female: int, factor: float = 1.0, pseudo_count: float = 10.0) -> float:
    """From −1, for women only, to +1, for men only.

    Two tees with one title, and 100 buyers each:

    >>> round(score(male=9, female=91), 2), round(score(male=90, female=10), 2)
    (-0.75, 0.73)
    """
    weighted = factor * male
    return (weighted - female) / (weighted + female + pseudo_count) if male or female else 0.0


def balance_factor(male_users: int, female_users: int) -> float:
    """
    >>> balance_factor(50, 10_000), balance_factor(0, 7)
    (200.0, 1.0)
    """
    return female_users / male_users if male_users and female_users else 1.0
