"""How well a bundle's recipes find pictures for words that they never learnt."""
