"""How many seeded changes to published models `diff` catches. docs/power.md gives the method."""
