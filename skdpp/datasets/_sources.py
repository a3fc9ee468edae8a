"""Where the public data sets are, who made them, and their checksums."""

_GITHUB = "https://raw.githubusercontent.com"

REGISTRY_URL = (
    f"{_GITHUB}/cgartrel/LowRankDPP.jl/152cb0f7256ac0e0e1ea46ce95e7834507c92f2a"
    "/data/Amazon-baby-registry/"
)
RETAIL_URL = (
    f"{_GITHUB}/DIYer22/dataMining/b51815cd7d3cd4de16477b1b70c3fec99e35cc13/retail2.dat"
)
GROCERIES_URL = (
    f"{_GITHUB}/stedy/Machine-Learning-with-R-datasets"
    "/ff933238d9c30da179b7e3ad4b6ca938d67efc53/groceries.csv"
)

REGISTRY_CATEGORIES = (
    "apparel",
    "bath",
    "bedding",
    "diaper",
    "feeding",
    "gear",
    "health",
)

REGISTRY_DESCR = """\
Amazon baby registries: {category}

Each basket holds the products of this category on one registry.

Credit: Gillenwater, Kulesza, Fox and Taskar, 2014. This copy is from LowRankDPP.jl,
copyright 2016-2017 Mike Gartrell, Ulrich Paquet and Noam Koenigstein (MIT licence).
"""
RETAIL_DESCR = """\
Belgian retail

88,162 baskets over 16,470 anonymous items, from a Belgian shop.

Credit: Tom Brijs. Cite Brijs, Swinnen, Vanhoof and Wets, 1999. The data's home is the
FIMI repository.
"""
GROCERIES_DESCR = """\
Groceries

9,835 baskets over 169 named kinds of product, from a grocery shop.

Credit: Hahsler, Hornik and Reutterer, 2006, in the R package arules.
"""

SHA256 = {
    "1_100_100_100_apparel_item_names.txt": (
        "6135869dcc12bb4ad92a5430ba91969bd04783c653675d419ee775e734a8c08a"
    ),
    "1_100_100_100_apparel_regs.csv": (
        "87dd11f92ea12ce50b4f7bbbbeb55652cbaa395e446c4f308f94a7c5fdf34cc0"
    ),
    "1_100_100_100_bath_item_names.txt": (
        "72b610c8a6f1864f108d0b2e10f2ffd973f26d572ac521ffaa778b130db9cdd4"
    ),
    "1_100_100_100_bath_regs.csv": (
        "b6cf9a854099158c044dcf1d0a98066776921c7887398e25817ec13d944b6fd7"
    ),
    "1_100_100_100_bedding_item_names.txt": (
        "e5b0001f216355d6f296de20c09e9c0c6bf4cf7767f21c76a96933743ccd17a7"
    ),
    "1_100_100_100_bedding_regs.csv": (
        "dde74acfadf1d151b7533cb1fdc7ca4e28a4615f0ebc6093a8035c2c20196062"
    ),
    "1_100_100_100_diaper_item_names.txt": (
        "6d8ac0f9f1de904bd1c4f1dc4d06f8c4c57f4c1994052eac24a20b71925249fe"
    ),
    "1_100_100_100_diaper_regs.csv": (
        "9f80c039f87f2fe83568b7775cb8c2b9f0055079c3e9866f1ccb5731cbef288f"
    ),
    "1_100_100_100_feeding_item_names.txt": (
        "10d7708f43bd4f8a312f1b359b9333e6b8e49eb22d6e789e5391b1d8640dd1e1"
    ),
    "1_100_100_100_feeding_regs.csv": (
        "5af0dd067d4e6b3646afbcb72838fb90dc50a99b1e14f48632f7cd01b1d5d663"
    ),
    "1_100_100_100_gear_item_names.txt": (
        "682d27a80793c8bb351e00c7522b6a7a65fdee119c65f640fae2d3ce8ef83703"
    ),
    "1_100_100_100_gear_regs.csv": (
        "d26729a9597b6e3f025cefa8fce27baaba2a78027890fbd7b95c3d63e5ccc3aa"
    ),
    "1_100_100_100_health_item_names.txt": (
        "51b6e10e02a243de183942ac397e079ec959c9b2ed2a3beb47f8e2294b6f6553"
    ),
    "1_100_100_100_health_regs.csv": (
        "6c16e6996bfad739e36f284a17d1224594a886429d405da7f8130e76fd6241f1"
    ),
    "retail.dat": ("d967431ba522e32f0fbb243f2ee113ecd4cb374cb0234c1b0858dae1d499a055"),
    "groceries.csv": (
        "ff1be892fd6b9b57d1a7bc50de067798963dda607619645988b21789bf23ae3b"
    ),
}
