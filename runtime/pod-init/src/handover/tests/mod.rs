mod moves;
mod units;
mod world;
