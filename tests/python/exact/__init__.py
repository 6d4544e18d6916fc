"""Small models whose posteriors are known, and a judge of hmcc's runs on them."""
