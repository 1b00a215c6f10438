web: kelma web --port $PORT
worker: kelma worker
scheduler: kelma scheduler
bluesky: kelma listen bluesky --if-enabled
x: kelma listen x --if-enabled
youtube: kelma listen youtube --if-enabled
