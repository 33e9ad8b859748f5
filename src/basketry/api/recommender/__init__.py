"""`Recommender`, and the customer histories that it takes."""
