"""Three sound planners that work in different ways, in which bugs are planted. They share no code with the rules."""
