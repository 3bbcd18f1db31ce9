"""The part of the benchmark's job that the Python peers share. It needs no library."""

from collections import defaultdict

# One process sees every user, so the balance needs no global table.
_users = defaultdict(lambda: [0, 0])


def count_user(user):
    """The user's gender as 0 or 1, and their client's new balance."""
    gender = int(user["gender"] == "female")
    users = _users[user["client_id"]]
    users[gender] += 1
    return gender, {
        "client_id": user["client_id"],
        "male_users": users[0],
        "female_users": users[1],
    }


def count_index(event, gender):
    """Which of an item's four counts an event raises."""
    return gender + 2 if event["type"] == "view" else gender


def score(key, counts):
    client_id, _, item_id = key.partition("/")
    male_users, female_users = _users[client_id]
    men = counts[0] * (female_users / male_users if male_users and female_users else 1)
    value = (men - counts[1]) / (men + counts[1] + 10)
    return {
        "client_id": client_id,
        "item_id": item_id,
        "tag": "male" if value > 0.6 else "female" if value < -0.6 else "neutral",
        "score": value,
        "male_buyers": counts[0],
        "female_buyers": counts[1],
        "male_viewers": counts[2],
        "female_viewers": counts[3],
    }
