// A promptfoo grader that cannot be reached.
module.exports = class {
  id() {
    return "judge";
  }

  async callApi() {
    throw new Error("The judge is away");
  }
};
