"""Full-size screens. Each module is imported when its screen is first opened."""
