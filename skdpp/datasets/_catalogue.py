"""Names for generated items: the substitutes of each mission, best sellers first."""

GROUP_SIZE = 3
GROUPS_PER_MISSION = 6
ITEMS_PER_MISSION = GROUP_SIZE * GROUPS_PER_MISSION

MISSIONS = {
    "pasta dinner": [
        ("spaghetti", "penne", "fusilli"),
        ("tomato sauce", "pesto", "carbonara sauce"),
        ("parmesan", "pecorino", "grana padano"),
        ("chianti", "merlot", "pinot noir"),
        ("garlic bread", "ciabatta", "focaccia"),
        ("fresh basil", "oregano", "parsley"),
    ],
    "breakfast": [
        ("whole milk", "skimmed milk", "oat milk"),
        ("cornflakes", "muesli", "granola"),
        ("ground coffee", "coffee beans", "instant coffee"),
        ("orange juice", "apple juice", "grapefruit juice"),
        ("white bread", "rye bread", "sourdough"),
        ("strawberry jam", "marmalade", "honey"),
    ],
    "barbecue": [
        ("beef burgers", "sausages", "veggie burgers"),
        ("sesame buns", "brioche buns", "soft rolls"),
        ("charcoal", "briquettes", "wood chips"),
        ("lager", "pale ale", "cider"),
        ("ketchup", "barbecue sauce", "mustard"),
        ("coleslaw", "potato salad", "corn salad"),
    ],
    "baking": [
        ("plain flour", "cake flour", "spelt flour"),
        ("caster sugar", "brown sugar", "cane sugar"),
        ("large eggs", "medium eggs", "organic eggs"),
        ("unsalted butter", "salted butter", "margarine"),
        ("baking powder", "baking soda", "dried yeast"),
        ("vanilla extract", "vanilla pods", "almond extract"),
    ],
    "film night": [
        ("salted popcorn", "sweet popcorn", "toffee popcorn"),
        ("cola", "diet cola", "lemonade"),
        ("margherita pizza", "pepperoni pizza", "mushroom pizza"),
        ("vanilla ice cream", "chocolate ice cream", "mango sorbet"),
        ("potato crisps", "pretzels", "salted peanuts"),
        ("milk chocolate", "dark chocolate", "white chocolate"),
    ],
    "curry": [
        ("basmati rice", "jasmine rice", "brown rice"),
        ("tikka paste", "korma paste", "madras paste"),
        ("chicken thighs", "diced lamb", "paneer"),
        ("naan", "chapati", "poppadoms"),
        ("coconut milk", "coconut cream", "plain yogurt"),
        ("mango chutney", "lime pickle", "raita"),
    ],
    "cleaning": [
        ("washing powder", "laundry liquid", "laundry pods"),
        ("washing-up liquid", "dishwasher tablets", "dish soap bar"),
        ("sponges", "scourers", "dishcloths"),
        ("kitchen spray", "bleach", "white vinegar"),
        ("bin bags", "compost bags", "rubble sacks"),
        ("rubber gloves", "latex gloves", "vinyl gloves"),
    ],
    "baby care": [
        ("small nappies", "medium nappies", "large nappies"),
        ("baby wipes", "water wipes", "cotton pads"),
        ("infant formula", "follow-on formula", "soya formula"),
        ("apple puree", "carrot puree", "pear puree"),
        ("nappy cream", "baby lotion", "baby oil"),
        ("baby shampoo", "baby bath", "baby soap"),
    ],
    "tacos": [
        ("corn tortillas", "wheat tortillas", "taco shells"),
        ("minced beef", "pulled pork", "soya mince"),
        ("mild salsa", "hot salsa", "salsa verde"),
        ("avocados", "guacamole", "avocado dip"),
        ("black beans", "pinto beans", "refried beans"),
        ("cheddar", "monterey jack", "queso fresco"),
    ],
    "salad lunch": [
        ("romaine", "rocket", "baby spinach"),
        ("cherry tomatoes", "vine tomatoes", "plum tomatoes"),
        ("feta", "mozzarella", "goat's cheese"),
        ("vinaigrette", "caesar dressing", "ranch dressing"),
        ("green olives", "black olives", "capers"),
        ("sparkling water", "still water", "iced tea"),
    ],
}


def name_catalogue(n_items: int, n_missions: int) -> tuple[list[str], list[str]]:
    """Give distinct names to the missions, and to items dealt to them by groups."""
    themes = list(MISSIONS)
    n_rounds = -(-n_missions // len(themes))
    missions = [
        _numbered(themes[mission % len(themes)], mission // len(themes))
        for mission in range(n_missions)
    ]
    items: list[str] = []
    while len(items) < n_items:
        rank, mission = divmod(len(items) // GROUP_SIZE, n_missions)
        mission_round, theme = divmod(mission, len(themes))
        group_round, group = divmod(rank, GROUPS_PER_MISSION)
        edition = group_round * n_rounds + mission_round
        items += [_numbered(name, edition) for name in MISSIONS[themes[theme]][group]]
    return missions, items[:n_items]


def _numbered(name: str, edition: int) -> str:
    return f"{name} no. {edition + 1}" if edition else name
