description: Does a model see the colour and the shape of a figure? draw.py makes the pictures.
cases: cases.csv
images: picture
prompt: "What {{ property }} is the figure in this picture? Answer with one word."
target: answer
slices: property
# Two questions about one picture are not independent.
cluster: picture
scorer: {name: regex, pattern: '\b(red|green|blue|circle|square|triangle)\b', ignore_case: true}
baselines:
  always-red: red
