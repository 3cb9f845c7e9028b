# Every setting at its default. Copy it, edit it, and launch with params:=FILE.
/**:
  ros__parameters:
    # The ONNX model, which also selects the fusion. Empty for the default one; open for the one that may be used for paid work.
    # Takes a path.
    model: ""
    # How live frames pair. The last two use message_filters, and drop unpaired RGB frames.
    # Takes one of nearest, approximate, exact.
    sync.policy: "nearest"
    # A thermal frame whose stamp is further than this from the RGB frame's is left out.
    # Takes a number from 0 to 10000.
    sync.max_skew_ms: 1200.0
    # The approximate policy's tolerance.
    # Takes a number from 0 to 10000.
    sync.slop_ms: 50.0
    # How thermal is aligned to RGB.
    # Takes one of adaptive, paper, fixed.
    registration.method: "adaptive"
    # A rig file to start from. Empty to learn from nothing.
    # Takes a path.
    registration.rig: ""
    # The folder that the save_rig service writes to.
    # Takes a path.
    registration.save_to: "~/.ros/crack_inspect/rigs"
    # An image of the RGB frames' shape that is black on what is fixed to the camera, and white elsewhere. In a sequence, such parts are also learnt from the motion.
    # Takes a path.
    camera.mask: ""
    # What runs the network. auto takes the fastest that works; a named one never falls back.
    # Takes one of auto, tensorrt, onnxruntime, torch.
    inference.backend: "auto"
    # fastest is FP16 on a GPU, and INT8 on a CPU if the model has such a twin.
    # Takes one of fastest, fp32.
    inference.precision: "fastest"
    # The probability above which a pixel is crack. 0 for the model's own.
    # Takes a number from 0 to 0.99.
    inference.threshold: 0.0
    # CPU threads for the network. 0 for every core.
    # Takes a whole number from 0 to 256.
    inference.threads: 0
    # The folder that keeps TensorRT engines.
    # Takes a path.
    inference.engine_cache: "~/.cache/crack_inspect"
    # How solidly cracks are painted.
    # Takes a number from 0 to 1.
    overlay.opacity: 0.8
    # The most previews a second.
    # Takes a number from 0.01 to 60.
    preview.rate_hz: 2.0
    # The preview's greatest width.
    # Takes a whole number from 64 to 4096.
    preview.width_px: 480
    # The size of a pixel on the surface. 0 to take it from depth, range or the standoff.
    # Takes a number from 0 to 1000.
    survey.mm_per_px: 0.0
    # The camera's fixed distance to the surface, where no sensor gives it. 0 for unknown.
    # Takes a number from 0 to 1000.
    survey.standoff_m: 0.0
    # One count of a depth image of whole numbers. A RealSense D405 may send 0.1.
    # Takes a number from 0.001 to 100.
    survey.depth_unit_mm: 1.0
    # The widths at which one class ends and the next begins. They follow no standard.
    # Takes up to seven rising numbers above 0, with spaces or commas between.
    survey.classes_mm: "0.3 1 3"
    # The power that turns RGB values into light. 1 for a linear camera, and 2.2 for most others. 0 takes 2.2, and widens the uncertainty to cover a linear camera.
    # Takes a number from 0 to 3.
    survey.gamma: 0.0
    # The model that judges each mark. auto takes the shipped one whose terms of use suit the masks' model. With none, every mark is listed.
    # Takes a path.
    survey.second_look: "auto"
    # A mark with a lower confidence goes to doubtful.csv and not to cracks.csv.
    # Takes a number from 0 to 1.
    survey.min_confidence: 0.5
    # Where the survey node writes its results. Empty for nowhere.
    # Takes a path.
    survey.folder: ""
