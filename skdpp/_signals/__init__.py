"""What the recommender adds to the DPP, and their blend."""
